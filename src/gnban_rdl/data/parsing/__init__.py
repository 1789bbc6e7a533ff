"""From what a table holds to numbers, dates and labels."""
