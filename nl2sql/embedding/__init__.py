"""The sentence-transformers model, and the copy of it that starts quickly."""
