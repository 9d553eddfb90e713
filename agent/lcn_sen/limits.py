"""The limits that several parts of the system share. It imports nothing, so `--help` can use it."""

MAX_SEED = 2**63 - 1
MAX_EPISODES = 10_000_000
MAX_STEPS = 10_000
MAX_ATTEMPTS = 4 * MAX_STEPS
MAX_BATCH = 1024
GROUND_AT_ONCE = 128
"""Sentences in one pass through LCN. An answer about putting can list hundreds of pairs."""
MAX_CHARACTERS = 400
MAX_WORDS = 40
"""Both of a sentence."""
MAX_MISSION = 10_000
"""Characters."""
MAX_CLAUSES = 100
"""The steps of a mission."""
MAX_OBJECTS = 100
"""In a room."""
MAX_CURVE = 200
MAX_KNOWLEDGE_BYTES = 2 * 2**20
MAX_KNOWLEDGE_DEPTH = 32
MAX_PLAYBACK_BYTES = 256 * 1024
"""Compressed."""
MAX_ERROR = 1000
MAX_PAGE = 1000
MAX_ACTIVE_RUNS = 1000
MAX_IMPORT = 500_000
"""Records."""
MAX_LEASE_SECONDS = 3600
MAX_MESSAGE_BYTES = 16 * 2**20
MAX_STORE_MESSAGE_BYTES = 64 * 2**20
"""A commit holds a whole batch of trajectories."""
