"""Finds the error and the user's own frame in what Python or Node printed."""
