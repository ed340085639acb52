"""Foldable content of any size: JSON, text, Markdown, images and the log."""
