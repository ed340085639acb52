"""Writes, reads, indexes and filters the log of frames and events."""
