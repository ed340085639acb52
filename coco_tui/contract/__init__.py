"""Snapshots of what a server declares, the differences between them, and lint. Nothing here does I/O."""
