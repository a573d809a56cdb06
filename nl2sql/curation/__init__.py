"""Looking after the example store: every way in, the checks on entry, and the way out."""
