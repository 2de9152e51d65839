"""Flows: what the agents do in one conversation."""
