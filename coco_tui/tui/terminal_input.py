"""Adjusts how Textual reads the terminal. It has no settings for either change."""

import codecs
from functools import partial


def take_text_as_text() -> None:
    """Let any text that the terminal sends reach a field. Call it before the application runs."""
    from textual.drivers import linux_driver

    driver = vars(linux_driver)
    # With these, a terminal spells an input method's commit as one escape sequence, and Textual types out
    # any sequence of more than 32 characters. Keys such as ctrl+enter are still told apart without them.
    driver["KITTY_REPORT_ALL_KEYS"] = driver["KITTY_REPORT_ASSOCIATED_TEXT"] = 0
    # A pasted byte that is not UTF-8 would end the application.
    driver["getincrementaldecoder"] = lambda encoding: partial(
        codecs.getincrementaldecoder(encoding), "replace"
    )
