"""Which windows a network sees, and how it is fitted to them."""
