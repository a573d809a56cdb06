"""Where an engine reads a query otherwise than a person would. Start at `twin.py`."""
