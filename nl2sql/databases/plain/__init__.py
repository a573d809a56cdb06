"""The user's database as help.yaml presents it: plain names, derived columns, and nothing that is hidden."""
