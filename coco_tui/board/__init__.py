"""The status board of the saved servers."""
