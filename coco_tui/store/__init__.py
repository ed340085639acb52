"""Stores servers, calls, snapshots, collections and settings in one SQLite file."""
