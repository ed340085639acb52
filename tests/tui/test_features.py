"""The protocol's features, through the keyboard, against the SDK's server in both eras."""

import json
import shlex

import httpx2
import jwt
import pytest

import coco_tui
from tests.support.mock import mock_command, mock_http
from tests.support.scripted import until

FORM = {"type": "object", "properties": {"name": {"type": "string"}}}
LONG_TEXT = "These words go on and on. " * 200


def ask(server, request_id, method="elicitation/create", **params):
    server.out.say({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params})


async def answer_to(server, request_id):
    return (await until(lambda: [seen for seen in server.seen if seen.id == request_id]))[0].message


async def test_a_resource_and_a_template_are_read(weather):
    await weather.press("2")
    await weather.run("about", "✓")
    await weather.select("weather://forecast")
    await weather.press("enter", *"São Paulo", "tab", "1", "ctrl+r")
    await weather.see('"São Paulo"', "response")
    assert await weather.copied("escape", "y", "u") == "weather://forecast/S%C3%A3o%20Paulo?days=1"


async def test_a_prompts_argument_is_completed_by_the_server(weather):
    await weather.press("3")
    await weather.select("briefing")
    await weather.press("enter", *"Os", "ctrl+@")
    await weather.see("Osaka", "dialog")
    await weather.press(*"aka", "enter", "ctrl+r")
    await weather.see("Osaka", "response")
    assert "user" in weather.text("response")


async def test_a_subscribed_resource_is_marked_when_it_changes(weather):
    await weather.press("2")
    await weather.select("weather://live")
    await weather.press("u")
    await weather.see("Subscribed to weather://live")
    await weather.press("1")
    await weather.run("take_reading", "✓")
    await weather.press("2")
    await weather.see("updated", "list")
    await weather.press("ctrl+r")
    await weather.lose("updated", "list")


async def test_a_subscription_outlasts_a_reconnect(weather):
    await weather.press("2")
    await weather.select("weather://live")
    await weather.press("u")
    await weather.see("Subscribed to")
    earlier = weather.server.session
    await weather.press("C", "1")
    await until(lambda: weather.server.is_connected and weather.server.session is not earlier)
    await weather.run("take_reading", "✓")
    await weather.press("2")
    await weather.see("updated", "list")


async def test_a_subscription_through_a_template_shows(weather):
    await weather.press("2")
    await weather.select("weather://report/{city}")
    await weather.press("enter", *"Oslo", "escape", "u")
    await weather.see("{} ◉", "list")
    await weather.press("5")
    await weather.see("weather://report/Oslo", "request")


async def test_a_link_in_a_result_is_copied_and_followed(weather):
    await weather.run("links", "resource_link")
    uri = await weather.copied("ctrl+o", "y", "u")
    await weather.press("O", "ctrl+r")
    await weather.see("✓", "response")
    assert weather.app.navigator.detail.response.outcome.call.name == uri


async def test_a_refusal_that_names_a_page_shows_it_and_repeats_nothing(scripted, open_on):
    page = {"mode": "url", "elicitationId": "1", "url": "https://pay.example/x", "message": "Pay first."}
    scripted.on["tools/call"] = lambda asked: asked.refuse(-32042, data={"elicitations": [page]})
    ui = await open_on(scripted)
    await ui.press("ctrl+r")
    await ui.see("The page is on pay.example")
    await ui.press("ctrl+s")
    await ui.see("sends the request again", "footer")
    assert len(scripted.got("tools/call")) == 1


async def test_an_env_file_is_read_for_a_server_that_was_not_imported(launch, tmp_path):
    (tmp_path / ".env").write_text("SEASON=monsoon\n")
    ui = await launch("stdio", mock_command(), settings={"env_file": str(tmp_path / ".env")})
    await ui.select("env")
    await ui.press("enter", *"SEASON", "ctrl+r")
    await ui.see("monsoon", "response")


async def test_a_changed_list_is_reloaded(weather):
    listed = len(weather.server.lists["tools"].entries)
    await weather.run("toggle_pollen", "✓")
    await weather.lose(f"/{listed} ", "list")


async def test_an_elicitation_form_is_checked_and_answered(weather):
    await weather.run("ask_rounds", "weather asks")
    assert "yes" in weather.cursor_line()
    await weather.press("ctrl+u", "ctrl+s")
    await weather.see("required property is missing", "dialog")
    await weather.press(*"first", "ctrl+s")
    await weather.see("Question 2 of 2")
    await weather.press("ctrl+u", *"second", "ctrl+s")
    await weather.see("second", "response")
    assert "first" in weather.text("response")


@pytest.mark.parametrize(("key", "action"), [("ctrl+x", "decline"), ("ctrl+c", "cancel")])
async def test_an_elicitation_can_be_turned_down(weather, key, action):
    await weather.run("ask_form", "weather asks")
    await weather.press(key)
    await weather.see(f'action "{action}"', "response")


async def test_a_page_is_shown_and_copied_before_it_is_accepted(weather):
    await weather.run("ask_url", "asks you to visit a page")
    link = await weather.copied("ctrl+y")
    assert link.startswith("https://")
    assert link in weather.text("dialog")
    await weather.press("ctrl+s")
    await weather.see('action "accept"', "response")


async def test_a_link_that_is_not_http_cannot_be_accepted(scripted, open_on):
    ui = await open_on(scripted)
    ask(scripted, "u", mode="url", url="file:///etc/passwd", message="Look", elicitationId="1")
    await ui.see("not an http or https link", "dialog")
    await ui.press("ctrl+s", "ctrl+y", "ctrl+x")
    assert (await answer_to(scripted, "u"))["result"] == {"action": "decline"}
    assert not ui.app.clipboard


async def test_a_sampling_request_gets_the_typed_reply(weather):
    await weather.run("ask_model", "asks for a model's reply")
    await weather.press(*"Sunny all week", "ctrl+s")
    await weather.see("Sunny all week", "response")


@pytest.mark.parametrize("size", [(80, 24), (120, 40)])
async def test_a_long_conversation_leaves_its_last_message_in_view(scripted, open_on, size):
    texts = [*[LONG_TEXT] * 24, "Will it rain?"]
    messages = [{"role": "user", "content": {"type": "text", "text": text}} for text in texts]
    ui = await open_on(scripted, size=size)
    ask(scripted, "s", "sampling/createMessage", messages=messages, systemPrompt=LONG_TEXT, maxTokens=9)
    await ui.see("user: Will it rain?", "dialog")
    assert "ctrl+d shows 21 earlier messages" in ui.text("dialog")
    assert "Type the model's reply" in ui.text("dialog")


async def test_a_long_message_does_not_push_out_the_host_of_a_page(scripted, open_on):
    ui = await open_on(scripted, size=(80, 24))
    ask(scripted, "u", mode="url", elicitationId="1", message=LONG_TEXT, url="https://pay.example/")
    await ui.see("The page is on pay.example", "dialog")
    assert "https://pay.example/" in ui.text("dialog")
    assert "…" in ui.text("dialog")


async def test_roots_are_changed_while_connected(weather):
    await weather.press("5")
    await weather.select("Roots")
    assert ("Deprecated" in weather.text("request")) == weather.server.live.handshake_result.is_modern
    await weather.press("enter", "tab", *"/srv/my data", "ctrl+r")
    await weather.see("applied and saved")
    await weather.press("escape", "1")
    await weather.run("ask_roots", "asks for roots")
    await weather.see("/srv/my data", "dialog")
    await weather.press("ctrl+s")
    await weather.see("file:///srv/my%20data", "response")


async def test_the_log_level_limits_what_the_server_sends(weather):
    await weather.press("5")
    await weather.select("Log level")
    await weather.press("enter", *"alert", "ctrl+r")
    await weather.see("applied and saved")
    await weather.press("escape", "1")
    await weather.run("log", "✓")
    await weather.press("ctrl+l", "z", "/", *"notifications/message")
    await weather.see("2 of ", "log")


async def test_a_task_shows_its_status_takes_input_and_can_be_cancelled(weather):
    await weather.select("simulate_season")
    await weather.press("enter", "0", "tab", "1", "ctrl+r")
    await weather.see("weather asks")
    await weather.press(*"yes", "ctrl+s")
    await weather.see("✓", "response")
    await weather.press("ctrl+u", "shift+tab", "ctrl+u", *"60", "ctrl+r")
    await weather.see("task working", "response")
    await weather.press("ctrl+c")
    await weather.see("○ cancelled", "response")
    await weather.see("tasks/cancel", "log")


async def test_ping_works_or_says_why_not(weather):
    await weather.command("Ping the")
    await weather.see(
        "2026-07-28 has no ping" if weather.server.live.handshake_result.is_modern else "Response ✓"
    )


async def test_any_method_and_any_frame_can_be_sent(weather):
    await weather.command("Send raw")
    await weather.press(*"prompts/list", "ctrl+r")
    await weather.see("briefing", "response")
    await weather.press("ctrl+t")
    assert '"method": "prompts/list"' in weather.text("request")
    await weather.press("delete", "ctrl+r")
    await weather.see("-32700", "response")


async def test_questions_queue_can_be_put_aside_and_leave_when_withdrawn(scripted, open_on):
    ui = await open_on(scripted)
    ask(scripted, "a", message="First?", requestedSchema=FORM)
    ask(scripted, "b", message="Second?", requestedSchema=FORM)
    await ui.see("1 more waiting", "dialog")
    await ui.press(*"Ada", "escape")
    await ui.see("is waiting for your answer, with 1 more waiting.", "banner")
    await ui.press("ctrl+y", "ctrl+s")
    assert (await answer_to(scripted, "a"))["result"] == {"action": "accept", "content": {"name": "Ada"}}
    await ui.see("Second?", "dialog")
    scripted.out.say({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "b"}})
    await ui.lose("scripted asks")


@pytest.fixture(scope="module")
def guarded_url():
    with mock_http("--oauth") as url:
        yield url


async def redirect_from(ui):
    await ui.see("Sign in to")
    async with httpx2.AsyncClient() as browser:
        return (await browser.get(await ui.copied("ctrl+y"))).headers["location"]


async def test_the_debugger_shows_a_refused_tokens_claims_and_not_the_token(launch, guarded_url):
    token = jwt.encode({"aud": "api://other", "sub": "ana"}, "k" * 32)
    ui = await launch(guarded_url, settings={"bearer_token": token}, connected=False)
    await ui.see("401", "response")
    await ui.press("D")
    await ui.see("not asked for without a login")
    await ui.lose("◌")
    await ui.press("L")
    await ui.see("api://other", "response")
    await ui.press("ctrl+o", "z")
    await ui.see("The token's claims")
    assert "sub: ana" in ui.text()
    assert token.split(".")[2] not in ui.text()


async def test_the_config_for_capture_uses_the_saved_sign_in(launch, guarded_url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ui = await launch(guarded_url, connected=False)
    await ui.see("A Sign in", "footer")
    await ui.press("A")
    await ui.paste(await redirect_from(ui))
    await ui.press("enter")
    await ui.see("forecast", "list")
    (entry,) = json.loads(await ui.copied("s", "y", "w"))["mcpServers"].values()
    async with coco_tui.aconnect(f"stdio:{shlex.join([entry['command'], *entry['args']])}") as recorded:
        assert (await recorded.call("add", {"a": 1, "b": 2})).text == "3"
    assert '"add"' in (tmp_path / "capture.jsonl").read_text()


@pytest.mark.parametrize("protocol", ["legacy", "modern"])
async def test_a_pasted_redirect_signs_in_until_the_credentials_are_forgotten(launch, guarded_url, protocol):
    ui = await launch(guarded_url, settings={"protocol": protocol}, connected=False, size=(80, 24))
    await ui.see("A signs in", "response")
    await ui.press("A")
    await ui.paste(await redirect_from(ui))
    await ui.press("enter")
    await ui.see("forecast", "list")
    await ui.press("5")
    await ui.see("in the file", "request")
    assert "Signed in" in ui.text("request")
    await ui.press("1")
    await ui.command("Forget credentials")
    await ui.press("y")
    await ui.see("Forgot the credentials", "footer")
    await ui.press("ctrl+r")
    async with httpx2.AsyncClient() as browser:
        await browser.get(await redirect_from(ui))
    await ui.see("● weather", "tabs")
    assert not ui.app.dialogs


async def test_the_debugger_walks_to_the_step_that_fails(launch):
    with mock_http("--oauth", "--fault", "issuer-mismatch") as url:
        ui = await launch(url, connected=False)
        await ui.see("Authorization", "response")
        await ui.press("D")
        await ui.see("✕ auth server metadata", "request")
        await ui.see("Change:", "response")
        assert "✓ resource metadata" in ui.text("request")
