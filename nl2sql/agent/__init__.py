"""The ReAct loop: its prompt, its actions, reading the model's replies, and checking its answer."""
