"""Bringing in conversations that were had elsewhere, as an ordinary run."""
