"""Settles a query on a small network in one compiled call, from pruning to proof.

On such a network, preparing a proof in Python takes far longer than the proof. So the preparation
is done here a second way, for plain rows and few variables only, and the proof by the same kernels.
"""
