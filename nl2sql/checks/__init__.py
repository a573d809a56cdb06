"""Findings about a query and its answer. `suite.py` lists the checks."""
