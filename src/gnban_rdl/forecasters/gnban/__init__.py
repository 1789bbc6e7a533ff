"""GNBAN: a graph encoder with an attention head."""
