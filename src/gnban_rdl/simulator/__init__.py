"""Made-up retailers."""
