"""The OAuth 2.1 client. Only `flow` and `error_messages` import the SDK, which is slow to load."""
