"""The graph encoder, the heads, and the two networks that are built from them."""
