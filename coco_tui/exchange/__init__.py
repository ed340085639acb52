"""The ways in and out: files, and text for other tools."""
