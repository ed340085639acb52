"""Passes a link to the user's browser, which is usually on another machine."""

import asyncio
import os
import subprocess
import sys
from urllib.parse import urlsplit

from coco_tui.config.setting_syntax import is_url
from coco_tui.tui.host import Host
from coco_tui.tui.system.clipboard import copy
from coco_tui.tui.system.external_editor import show_plainly
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason
from coco_tui.util.text import sanitize


class LinkActions:
    """A mixin that lets a dialog copy, open or print its link."""

    host: Host
    link: str

    @property
    def hostname(self) -> str:
        """The link's host in ASCII, so that a look-alike letter cannot pass for another."""
        try:
            return (urlsplit(self.link).hostname or "").encode("idna").decode() if is_url(self.link) else ""
        except ValueError:
            return ""

    @disabled_reason("copy_link", "print_link")
    def disabled_reason_copy_link(self) -> str:
        return "" if self.hostname else "This is not an http or https link, so Coco will not pass it on"

    @action("copy_link")
    def action_copy_link(self) -> None:
        copy(self.host, self.link, "the link")

    @disabled_reason("open_link")
    def disabled_reason_open_link(self) -> str:
        is_local_mac = sys.platform == "darwin" and "SSH_CONNECTION" not in os.environ
        has_browser = is_local_mac or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
        return self.disabled_reason_copy_link() if has_browser else IRRELEVANT

    @action("open_link")
    def action_open_link(self) -> None:
        # In a process of its own, so that whatever the browser prints stays off the screen.
        command = [sys.executable, "-P", "-m", "webbrowser", self.link]
        quiet = subprocess.DEVNULL
        browser = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
        asyncio.get_running_loop().call_later(5, browser.poll)

    @action("print_link")
    def action_print_link(self) -> None:
        self.host.spawn(show_plainly(self.host, sanitize(self.link)))
