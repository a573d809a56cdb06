"""The protocol for a database engine, and a folder for each engine."""
