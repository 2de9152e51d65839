"""The engine: records, agents, the chat and its protocols. No I/O."""
