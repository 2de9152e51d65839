"""Training data from finished runs."""
