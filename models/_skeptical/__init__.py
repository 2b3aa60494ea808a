"""Marginal bounds and label chains, for Hamming loss."""
