"""The OAuth 2.1 client. The SDK is slow to load, so it is imported only to request or revoke tokens."""
