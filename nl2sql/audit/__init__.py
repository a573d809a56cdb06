"""Going back over a recorded run: which example shaped it, and whether it still holds."""
