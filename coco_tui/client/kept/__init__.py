"""Kept sessions: one process keeps a connection, and other processes attach to it."""
