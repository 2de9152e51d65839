"""A user's documents: finding and reading them, cutting them into passages, and searching those."""
