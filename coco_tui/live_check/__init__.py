"""Examines a live server: sends it what a client may send, and judges the answers."""
