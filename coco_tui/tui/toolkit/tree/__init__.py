"""Provides foldable trees of any size, for JSON, text, Markdown and images."""
