"""`--run-code`: finding the final Python, and running it."""
