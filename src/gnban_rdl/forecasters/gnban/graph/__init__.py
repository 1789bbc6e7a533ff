"""A panel as a graph of tensors, and the windows that are sampled from it."""
