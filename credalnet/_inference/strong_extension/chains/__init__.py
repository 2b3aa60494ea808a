"""Smoothing in hidden Markov chains: an exact past, and a linear relaxation of the future."""
