"""Marking the conversations that exports should leave out, each with its reason."""
