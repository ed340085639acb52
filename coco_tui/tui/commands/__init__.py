"""Handles the actions that belong to no single view."""
