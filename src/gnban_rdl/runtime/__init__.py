"""The machine: its devices, its processes and its disk."""
