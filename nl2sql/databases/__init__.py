"""The user's database: the protocol, a file per engine, and the values that it holds."""
