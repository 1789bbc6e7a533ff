"""The `gnban` command."""
