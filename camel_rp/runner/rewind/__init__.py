"""Going back into a stored conversation: forks, and strict replay."""
