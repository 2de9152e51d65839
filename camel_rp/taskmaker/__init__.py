"""Making a task file: a grid of roles or topics, and a model's list of tasks for each cell."""
