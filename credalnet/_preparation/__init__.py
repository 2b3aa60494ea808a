"""Turning raw columns into categories."""
