"""The checks as a reward function, for training with reinforcement learning."""
