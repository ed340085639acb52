"""The operations that every front end calls."""
