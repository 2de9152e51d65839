"""Tools as an agent has them: their schemas, the reading of a call, and running it."""
