"""Measuring answers against test questions."""
