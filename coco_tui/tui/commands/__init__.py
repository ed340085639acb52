"""Handlers for the actions that belong to no single view."""
