"""Fast paths for the naive and multilabel naive topologies."""
