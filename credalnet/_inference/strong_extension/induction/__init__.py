"""Backward induction on whole arrays: a circuit's bound at its root, without the circuit.

It cannot branch, but it needs no compiled kernel, and takes far larger steps.
"""
