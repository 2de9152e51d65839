"""Options: how they are declared and checked, and which model each role gets."""
