"""Reports and their formats."""
