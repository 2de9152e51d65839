"""What the agents of a run can look up: its documents, their embeddings, and the earlier conversations of a series."""
