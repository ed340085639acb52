"""Defines the error that the CLI and the TUI show as a message instead of a traceback."""


class CocoError(Exception):
    """An error for the user: `message` names the cause, and `hint` the next step."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\n{self.hint}" if self.hint else self.message
