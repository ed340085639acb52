"""Shows the code of the device flow to the user of a program that has no prompt of its own."""

import asyncio
import sys

from coco_tui.client.authorizer import DeviceCode, SignInPage
from coco_tui.client.oauth.failure import LOGIN_HINT
from coco_tui.errors import CocoError
from coco_tui.util.text import sanitize


class DevicePrompt:
    """Writes the code to stderr. It never reads stdin, and so cannot take a pasted redirect."""

    async def obtain_redirect(self, page: SignInPage) -> str:
        raise CocoError("the server needs a sign-in, and nobody is here to give one", LOGIN_HINT)

    async def show_device_code(self, code: DeviceCode) -> None:
        line = f"To sign in, open {code.url} and enter the code {code.user_code}"
        print(sanitize(line), file=sys.stderr, flush=True)
        await asyncio.Event().wait()
