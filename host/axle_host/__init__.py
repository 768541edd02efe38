"""The command line, and everything that talks to a node."""
