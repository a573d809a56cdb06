"""DuckDB, for its own files and for Parquet."""
