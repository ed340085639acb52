"""Deals with the system around the TUI: the terminal, clipboard, editor, files and garbage collector."""
