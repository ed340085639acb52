"""What a pane can hold: rows that are built only when in view, with their own cursor and keys."""
