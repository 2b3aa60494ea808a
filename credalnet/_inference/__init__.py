"""Queries, the solver registry and the generic solvers."""
