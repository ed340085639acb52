"""The saved servers together: the status board and the load test."""
