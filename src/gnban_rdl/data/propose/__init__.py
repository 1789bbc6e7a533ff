"""A first task file for some tables, guessed from their columns' names and first rows."""

from gnban_rdl.data.propose.task_file import propose

__all__ = ["propose"]
