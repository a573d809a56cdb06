"""Checking the installation and the data, and proposing entries for help.yaml."""
