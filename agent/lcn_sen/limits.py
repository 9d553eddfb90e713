"""The limits that several parts of the system share. It imports nothing, so `--help` can use it."""

MAX_SEED = 2**63 - 1
MAX_EPISODES = 10_000_000
MAX_STEPS = 10_000
MAX_ATTEMPTS = 4 * MAX_STEPS
MAX_BATCH = 1024
SECONDS_PER_LEVEL = 0.05
"""What a call's deadline allows for generating each level, in the client and on the server."""
GROUND_AT_ONCE = 128
"""Sentences in one pass through LCN. An answer about putting can list hundreds of pairs."""
MAX_CHARACTERS = 400
"""The characters in a sentence."""
MAX_WORDS = 40
"""The words in a sentence."""
MAX_MISSION = 10_000
"""The characters in a mission."""
MAX_CLAUSES = 100
"""The steps of a mission."""
MAX_NAME = 64
"""The characters in the name of a type or a color."""
MAX_NAMES = 256
"""The types of a level, and likewise its colors. A symbolic view has one byte for each."""
MAX_GRID_SIDE = 200
"""Of a larger whole grid, the agent takes only the usual view."""
MAX_TILES = 1024
"""The kinds of tile in one episode, each a type with a color and a state. MiniGrid's own take 80 of them."""
MIN_ACTIONS = 3
"""A level has the first so many of MiniGrid's actions, or more: at least the three moves."""
MAX_OBJECTS = 100
"""The objects in a room."""
MAX_CURVE = 200
"""The points of a run's success curve."""
MAX_FINDINGS = 200
"""The rules that a run states."""
MAX_KNOWLEDGE_BYTES = 2 * 2**20
MAX_KNOWLEDGE_DEPTH = 32
MAX_PLAYBACK_BYTES = 256 * 1024
"""The size of a playback once it is compressed."""
MAX_ERROR = 1000
"""The characters of a stored error or reason."""
MAX_PAGE = 1000
MAX_ACTIVE_RUNS = 1000
MAX_IMPORT = 500_000
"""The records in one import."""
MAX_LEASE_SECONDS = 3600
MAX_MESSAGE_BYTES = 16 * 2**20
MAX_STORE_MESSAGE_BYTES = 64 * 2**20
"""A commit holds a whole batch of trajectories."""
