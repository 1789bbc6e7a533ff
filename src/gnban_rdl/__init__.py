"""Retail demand forecasting with graph neural basis attention."""
