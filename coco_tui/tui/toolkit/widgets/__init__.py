"""The Textual widgets, all drawn through the Line API."""
