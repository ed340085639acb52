"""The status board, which checks the saved servers and reports their health and their changes."""
