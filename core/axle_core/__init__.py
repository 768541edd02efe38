"""Recordings, data sets, the front end, and the folders that pass between the stages."""
