"""Imports servers from other clients' config files, and exports them in the same format."""
