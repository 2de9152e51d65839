"""Reading a reply: its words, its reasoning and its JSON."""
