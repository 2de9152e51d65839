"""Ways to get a reply from a model, and the wrappers around them."""
