"""The journal: every snapshot and hint in SQLite, with checkpoints of the advisor's state."""
