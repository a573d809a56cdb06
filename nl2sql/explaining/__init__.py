"""A query in plain words, and its result headed and formatted for a reader. Start at `explanation.py`."""
