"""Teams of agents in one conversation."""
