"""`runs.db`: every run, and what the model saw."""
