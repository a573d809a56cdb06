"""Examples that nl2sql writes itself, from a library of techniques, for a question's own columns."""
