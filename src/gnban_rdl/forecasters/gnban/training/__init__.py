"""The training loop that every recipe shares. It knows nothing of what a batch holds."""
