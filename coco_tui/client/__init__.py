"""Talking to servers: transports, both protocol eras, sessions and their manager."""
