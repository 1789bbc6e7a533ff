"""Forecasts against what happened. docs/metrics.md defines each score."""
