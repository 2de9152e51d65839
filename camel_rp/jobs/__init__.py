"""Defining a job: a flow with its options, models and prompts, and how it may differ from a stored one."""
