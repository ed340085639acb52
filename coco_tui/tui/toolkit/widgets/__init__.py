"""Provides the Textual widgets, which are all drawn through the Line API."""
