"""The inspector, attached to a kept session."""

import asyncio
import os

from tests.benchmarks.launchers import STRESS
from tests.capture.commands import expect, running
from tests.support.mock import mock_command
from tests.support.scripted import until
from tests.support.sessions import LATE_ASKER, kept


async def test_the_inspector_shows_earlier_and_later_calls_and_leaves_the_session_running(launch):
    with kept(STRESS) as source:
        expect(0, "call", source, "echo", "-a", "message=earlier")
        ui = await launch(source, size=(160, 24))
        assert ui.server.log.lines >= 7
        await asyncio.to_thread(expect, 0, "call", source, "echo", "-a", "message=later")
        await ui.see("later", "log")
        await ui.press("ctrl+l")
        await ui.see("earlier", "log")
        await ui.run("echo", "✓")
        await ui.quit()
        assert expect(0, "view", source, "--kind", "req", "--method", "tools/call").stdout.count("\n") == 3
        expect(0, "send", source, "ping")


async def test_the_inspector_is_asked_only_about_its_own_calls(launch):
    with kept(mock_command()) as source:
        ui = await launch(source)
        assert "decline" in (await asyncio.to_thread(expect, 0, "call", source, "ask_form")).stdout
        assert not ui.app.dialogs
        await ui.select("ask_form")
        await ui.press("ctrl+r")
        await until(lambda: ui.app.dialogs)


async def test_a_question_that_may_be_a_script_s_is_declined_and_the_inspector_says_so(launch):
    with kept(LATE_ASKER) as source, running("call", source, "ask", "-a", "name=script", "--text") as script:
        ui = await launch(source, size=(160, 24))
        await ui.select("ask")
        await ui.press("ctrl+r")
        await until(lambda: expect(0, "view", source).stdout.count("tools/call ask") == 2)
        await asyncio.to_thread(expect, 0, "send", source, "ping")
        await ui.see("may have been for another command's call")
        assert not ui.app.dialogs
        assert await asyncio.to_thread(script.stdout.read) == b"script: decline"


async def test_the_inspector_checks_a_server_that_needs_the_session_s_environment(launch):
    with kept("stdio:sh -c 'exec $SERVER'", env=os.environ | {"SERVER": " ".join(STRESS)}) as source:
        ui = await launch(source)
        await ui.press("5")
        await ui.select("Check")
        await ui.press("enter", "ctrl+r", "enter")
        await ui.see("in 10 probes.", "request")
        await ui.press("end")
        await ui.see("a ping", "request")
        assert "coco-check" not in expect(0, "view", source).stdout
