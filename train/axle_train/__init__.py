"""The simulator, the networks and their training."""
