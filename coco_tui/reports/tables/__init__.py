"""Reads a list of objects in a result as a table, and sorts, narrows and writes it."""
