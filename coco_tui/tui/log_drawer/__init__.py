"""The drawer that shows the wire log."""
