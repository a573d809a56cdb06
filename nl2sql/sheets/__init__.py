"""Loading CSV, TSV and xlsx files into the workspace's own SQLite file."""
