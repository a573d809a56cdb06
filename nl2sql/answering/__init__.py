"""From a question to its outcome. Start at `pipeline.py`."""
