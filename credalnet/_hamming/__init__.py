"""Skeptical inference under Hamming loss."""
