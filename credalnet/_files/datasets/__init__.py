"""Data sets: ARFF, delimited text, Excel and Parquet."""

from .read import read_dataset

__all__ = ["read_dataset"]
