"""The node's C, its boards and its protocol; building and emulating it."""
