"""Collections: named calls that are saved, shared and run in order."""
