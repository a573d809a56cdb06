"""Taking in refreshed data, and saying what it changed."""
