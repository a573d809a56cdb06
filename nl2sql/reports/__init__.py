"""Findings laid out as tables and pages."""
