"""A DAG with its quantification."""

from .member import Member
from .network import CredalNetwork, per_network

__all__ = ["CredalNetwork", "Member", "per_network"]
