"""The user's database as nl2sql sees it: one schema, help.yaml laid over it, and probes of the data."""
