"""SQL as text and as a tree, the tables that it names, and what differs between engines."""
