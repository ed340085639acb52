"""Boxes that take the keyboard until they are closed."""
