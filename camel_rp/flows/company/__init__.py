"""A fixed procedure in which roles pass documents. By default, that of a software company."""
