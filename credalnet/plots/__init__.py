"""Pictures of networks, credal sets and decisions."""
