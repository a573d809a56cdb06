"""What code can mend in a model's query, without asking the model again."""
