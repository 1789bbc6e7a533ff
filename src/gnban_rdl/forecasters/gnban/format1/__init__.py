"""The default network of format 1, frozen: its stored models still forecast, and nothing here trains."""
