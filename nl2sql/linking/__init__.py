"""The values, columns and tables that a question is about."""
