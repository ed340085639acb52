"""The rules behind `lint`, `check` and the marks in the log, and the shapes of the protocol's messages."""
