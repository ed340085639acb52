"""The application's dialogs, which take the keyboard until they are closed."""
