"""A physical simulator of one wheel's vertical axle-box acceleration. Units are SI."""
