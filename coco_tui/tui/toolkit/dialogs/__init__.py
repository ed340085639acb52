"""The dialog base class, and the menus, questions and viewers built on it."""
