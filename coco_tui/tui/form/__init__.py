"""The form in which arguments and settings are edited."""
