"""Registers the solvers of this package."""
