"""Changing a query by code: one clause at a time, as a few words ask, or as an example teaches."""
