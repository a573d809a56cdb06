"""Example traces: their files, their index, and choosing some for a question."""
