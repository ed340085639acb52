"""OAuth 2.1. Only `flow` and `problems` import the SDK, which takes most of a second."""
