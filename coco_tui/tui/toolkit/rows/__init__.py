"""Provides the contents of panes: rows that are built only when in view."""
