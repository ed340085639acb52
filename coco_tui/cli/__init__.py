"""The `--cli` face."""
