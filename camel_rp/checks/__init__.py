"""Checks of a finished conversation. `check.py` says what one is."""
