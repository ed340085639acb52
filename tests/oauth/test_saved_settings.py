import json
import shlex
from dataclasses import replace

import pytest

from coco_tui.api.options import read_options
from coco_tui.client import request_snippets
from coco_tui.client.calls import CALL_TOOL, Call
from coco_tui.config.oauth_settings import OAuthSettings
from coco_tui.config.server_spec import ServerSpec
from coco_tui.errors import CocoError
from coco_tui.store.store import Store
from coco_tui.tui.views.settings_schema import form_values, spec_from
from tests.oauth.support import coco

COMPANY = OAuthSettings(
    client_id="me",
    dpop=True,
    assume_pkce=True,
    pushed_requests="never",
    auth_params={"audience": "https://api/?a=b"},
    idp_issuer="https://idp.example",
    idp_client_id="coco",
    idp_client_secret="the-secret-at-the-idp",
    id_token_file=__file__,
)


@pytest.mark.parametrize(
    "oauth", [COMPANY, OAuthSettings(device=True), OAuthSettings(workload_token_file=__file__)]
)
def test_settings_survive_a_copied_line_the_database_an_export_the_form_and_the_api(
    profile, tmp_path, monkeypatch, oauth
):
    files = {"cert_file": __file__, "key_file": __file__}
    connection = profile.connection("https://a.example/mcp", oauth, name="a", **files)
    flags = shlex.split(request_snippets.cli_line(connection, Call(CALL_TOOL, "t", {})))[5:]
    monkeypatch.setenv("MCP_IDP_CLIENT_SECRET", COMPANY.idp_client_secret)
    first, second, config = (str(tmp_path / name) for name in ("1.db", "2.db", "mcp.json"))
    coco("servers", "add", "a", connection.spec.url, *flags, "--db", first, check=True)
    coco("export-config", "--db", first, "--out", config, check=True)
    coco("import-config", config, "--db", second, check=True)
    saved = []
    for file in ("1.db", "2.db"):
        store = Store(tmp_path / file)
        saved.append(store.servers.reveal(store.servers.find("a")))
        store.close()
    assert saved[0] == connection.spec
    assert (replace(saved[1].oauth, idp_client_secret=oauth.idp_client_secret), saved[1].key_file) == (
        oauth,
        __file__,
    )
    for file in (*tmp_path.glob("1.db*"), tmp_path / "mcp.json"):
        assert b"the-secret" not in file.read_bytes()
    assert spec_from(form_values(connection.spec), ServerSpec()) == connection.spec
    assert read_options({"oauth": vars(oauth), **files}) == {"oauth": oauth, **files}


async def test_credentials_of_the_first_format_still_open(profile, site):
    await profile.login(site.url)
    [key] = (folder.name for folder in (profile.store.file.parent / "locks").iterdir())
    [grant] = json.loads(profile.store.get(key))["grants"]
    grant = {name: grant[name] for name in ("issuer", "tokens", "registration", "redirect_uri")}
    settings = dict(list(vars(OAuthSettings()).items())[:11])
    profile.store.put(key, json.dumps({"version": 1, "grants": [grant | {"settings": settings}]}))
    async with profile.connected(site.url, None) as connection:
        assert connection.is_signed_in


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"device": True, "workload_token_file": "f"}, "different ways"),
        ({"id_token_file": "f"}, "--idp"),
        ({"auth_params": {"scope": "a"}}, "--scope"),
        ({"auth_params": {"state": "a"}}, "itself"),
        ({"auth_params": {"": "a"}}, "NAME=VALUE"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, words):
    with pytest.raises(CocoError, match=words):
        OAuthSettings(**settings).check()


def test_a_newly_given_way_to_sign_in_replaces_the_saved_one():
    workload = COMPANY.overridden_by(OAuthSettings(workload_token_file="f", auth_params={"b": "c"}))
    device = workload.overridden_by(OAuthSettings(device=True))
    assert (workload.idp_client_secret, list(workload.auth_params)) == ("", ["audience", "b"])
    assert (device.workload_token_file, device.overridden_by(OAuthSettings(callback_port=1)).device) == (
        "",
        False,
    )
