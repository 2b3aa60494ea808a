"""Networks in files: credalnet's JSON, CREMA's UAI, pyAgrum's BIF pairs, BIF and XMLBIF."""

from .dispatch import read_network, write_network

__all__ = ["read_network", "write_network"]
