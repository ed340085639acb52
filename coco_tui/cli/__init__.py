"""The `--cli` commands, which read options, call the operations and print their results."""
