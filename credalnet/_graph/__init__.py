"""Directed acyclic graphs over named variables with named states."""

from .dag import DAG, as_dag

__all__ = ["DAG", "as_dag"]
