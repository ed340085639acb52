import json
import re
from contextlib import aclosing

import pytest
import trustme

from coco_tui.client.probe.report import Stage, Verdict
from coco_tui.client.probe.runner import probe
from tests.oauth.support import FakeUser, coco, serve_site
from tests.support.mock import mock_http


async def walk(profile, url, login=False, **settings):
    connection = profile.connection(url, None, FakeUser(), **settings)
    steps = [step async for step in probe(connection.spec, connection.client_context, login=login)]
    assert [step.stage for step in steps] == list(Stage)
    return {step.stage: step for step in steps}


def troubles(steps):
    return {stage: step.verdict for stage, step in steps.items() if step.verdict in ("failed", "warning")}


@pytest.mark.parametrize(
    ("fault", "expected", "advice"),
    [
        ("bare-challenge", {Stage.CHALLENGE: "warning"}, "resource_metadata"),
        ("no-resource-metadata", {Stage.CHALLENGE: "warning", Stage.RESOURCE: "warning"}, "oauth-protected"),
        ("wrong-resource", {Stage.RESOURCE: "failed"}, "--resource"),
        ("openid-only", {}, ""),
        ("issuer-mismatch", {Stage.PROVIDER: "failed"}, "`issuer`"),
        ("no-pkce", {Stage.PROVIDER: "failed"}, "S256"),
        ("no-registration", {Stage.REGISTRATION: "failed"}, "--client-id"),
        ("wrong-iss", {Stage.TOKEN: "failed"}, "`iss`"),
        ("token-error", {Stage.TOKEN: "failed"}, "provider's log"),
        ("no-new-refresh-token", {}, ""),
        ("no-resource-on-refresh", {Stage.TOKEN: "warning"}, "--omit-resource refresh"),
        ("html-reply", {Stage.TRANSPORT: "failed"}, "MCP endpoint"),
    ],
)
async def test_each_misconfiguration_is_pinned_to_its_step(profile, fault, expected, advice):
    with mock_http(*(["--oauth"] if fault != "html-reply" else []), "--fault", fault) as url:
        looked, signed_in = await walk(profile, url), await walk(profile, url, login=True)
    assert troubles(signed_in) == expected
    assert troubles(looked) == {stage: each for stage, each in expected.items() if stage is not Stage.TOKEN}
    assert advice in " ".join(step.advice for step in signed_in.values())
    assert "ServerSettings" not in repr(signed_in)


async def test_a_login_shows_each_request_and_reply_with_secrets_masked(profile, guarded):
    steps = await walk(profile, guarded, login=True)
    assert re.fullmatch("accepted: weather speaks streamable HTTP.*refresh works", steps[Stage.TOKEN].finding)
    [refused], [registered] = steps[Stage.TRANSPORT].exchanges, steps[Stage.REGISTRATION].exchanges
    assert '"initialize"' in refused.request_text
    assert "www-authenticate: Bearer" in refused.reply_text
    assert "redirect_uris" in registered.request_body
    assert "client_id" in registered.reply_body
    assert '"access_token":"[REDACTED]"' in steps[Stage.TOKEN].exchanges[1].reply_body
    assert not re.search("(access|refresh|code|secret)-[0-9a-f]{32}", repr(steps))
    assert await profile.connection(guarded).account.sign_in_status()


async def test_without_a_login_no_credentials_are_sent_and_nothing_is_registered(profile, site):
    url = site.url.replace("//", "//me:hidden-1@") + "?team=a&api_key=hidden-2"
    profile.store.get = lambda _key: pytest.fail("the store was read")
    headers = {"X-Api-Key": "hidden-3", "X-Team": "a"}
    steps = await walk(profile, url, bearer_token="hidden-4", headers=headers, meta={"token": "hidden-5"})
    assert (steps[Stage.REGISTRATION].verdict, steps[Stage.TOKEN].verdict) == ("skipped", "skipped")
    assert (site.seen[0].path, site.seen[0].headers["x-team"]) == ("/mcp?team=a", "a")
    assert not any("authorization" in each.headers for each in site.seen)
    assert "hidden" not in repr(site.seen)
    assert not site.asked("/register")


async def test_a_step_works_only_when_it_is_asked_for(profile, site):
    connection = profile.connection(site.url)
    async with aclosing(probe(connection.spec, connection.client_context, login=True)) as steps:
        while (await anext(steps)).stage is not Stage.TLS:
            pass
        assert not site.seen
        await anext(steps)
        assert len(site.seen) == 1


@pytest.mark.parametrize(("token", "verdict"), [("access-given", "passed"), ("wrong-token", "failed")])
async def test_with_a_login_a_given_token_is_tried(profile, site, token, verdict):
    steps = await walk(profile, site.url, login=True, bearer_token=token)
    assert (steps[Stage.RESOURCE].verdict, steps[Stage.TOKEN].verdict) == ("skipped", verdict)
    assert token not in repr(steps)


async def test_a_server_with_no_oauth_metadata_is_told_apart(profile, site):
    site.routes = {"/mcp": site.serve_mcp}
    step = (await walk(profile, site.url))[Stage.PROVIDER]
    assert step.verdict is Verdict.FAILED
    assert "--bearer-env" in step.advice


async def test_a_closed_port_fails_at_tcp_and_the_rest_is_not_reached(profile):
    with serve_site() as gone:
        pass
    steps = await walk(profile, gone.url)
    assert troubles(steps) == {Stage.TCP: "failed"}
    assert steps[Stage.TOKEN].finding == "not reached, since TCP failed"


async def test_a_name_that_cannot_be_looked_up_fails_first(profile):
    # A label this long is refused before any resolver is asked.
    assert troubles(await walk(profile, f"http://{'a' * 70}.invalid/mcp")) == {Stage.NAME_LOOKUP: "failed"}


async def test_the_certificate_settings_hold_for_every_step(profile, tmp_path):
    authority, pem, ca_file = trustme.CA(), str(tmp_path / "server.pem"), str(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    authority.cert_pem.write_to_path(ca_file)
    with mock_http("--oauth", "--tls-cert", pem, "--tls-key", pem) as url:
        assert troubles(await walk(profile, url)) == {Stage.TLS: "failed"}
        assert troubles(await walk(profile, url, verify_tls=False)) == {Stage.TLS: "warning"}
        trusted = await walk(profile, url, ca_file=ca_file)
    assert (trusted[Stage.TLS].verdict, trusted[Stage.PROVIDER].verdict) == ("passed", "passed")


def test_the_command_prints_text_and_passes_an_open_server(site):
    site.is_open = True
    done = coco("probe", site.url)
    assert done.returncode == 0
    assert "transport and era: site speaks streamable HTTP, 2025-11-25" in done.stdout
    assert "--login" not in done.stderr


def test_the_command_prints_json_and_exits_2_on_a_failed_step(site):
    site.resource["resource"] = "https://elsewhere.example/\x1b[2J"
    done = coco("probe", site.url, "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["ok"]) == (2, False)
    assert [step["step"] for step in report["steps"] if step["status"] == "failed"] == ["resource metadata"]
    assert "\x1b" not in done.stdout + done.stderr


async def test_a_login_at_an_open_server_has_nothing_to_do(profile, site):
    site.is_open, site.routes = True, {"/mcp": site.serve_mcp}
    steps = await walk(profile, site.url, login=True)
    assert (troubles(steps), steps[Stage.TOKEN].verdict) == ({}, "skipped")
