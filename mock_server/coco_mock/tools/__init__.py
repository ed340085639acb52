"""The tools, grouped by what they exercise."""
