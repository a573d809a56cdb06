"""Reading spreadsheets, and loading them into the workspace's own SQLite file."""
