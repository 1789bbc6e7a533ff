"""The verbs, each one call that takes and returns data frames."""
