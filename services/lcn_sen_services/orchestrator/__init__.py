"""The orchestrator: it queues runs in the store, and plays them through the other services."""
