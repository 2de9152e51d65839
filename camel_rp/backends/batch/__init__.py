"""A provider's Batch API, as a backend that answers "not yet"."""
