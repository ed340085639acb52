"""The connection debugger, which tests each stage from name lookup to an OAuth token."""
