"""From a user's files to a `Panel`. Nothing here imports torch."""
