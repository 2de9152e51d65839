"""A run folder: the SQLite journal and the JSONL file derived from it."""
