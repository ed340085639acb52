"""A server's settings: their types, their placeholders and secrets, and other clients' config files."""
