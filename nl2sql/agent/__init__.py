"""The ReAct dialogue with the model: its prompt, its actions, and reading its replies."""
