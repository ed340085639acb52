"""Defines the settings of the demo server that comes with Coco."""

import sys

from coco_tui.config.server_spec import ServerSpec

DEMO = ServerSpec(
    name="weather", command=(sys.executable, "-P", "-m", "coco_mock", "--demo"), protocol="modern"
)
