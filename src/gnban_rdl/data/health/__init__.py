"""What in the data is not demand: closures, broken feeds, repeated and stray rows. docs/health.md has the rules."""
