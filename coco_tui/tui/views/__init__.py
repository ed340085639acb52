"""The views, each of which is a list with a detail for the selected entry, and the sidebar."""
