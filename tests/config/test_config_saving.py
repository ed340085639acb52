import json

import pytest

from coco_tui.api.server_import import save
from coco_tui.client.placeholders import expand
from coco_tui.config.importers.reading import read_file, read_text
from coco_tui.config.importers.writing import export
from coco_tui.config.oauth_settings import OAuthSettings
from coco_tui.config.secret_detection import masked, secrets_in
from coco_tui.config.server_spec import ServerSpec
from coco_tui.secrets.masking import Masker
from coco_tui.store.store import Store
from tests.support.shared import shared_path

URL = "https://example.com/mcp"
S = "q7Zk2mWp9XvT4bLr8NcY"


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "coco.db")
    yield store
    store.close()


def again(*specs):
    findings = read_text(json.dumps(export(specs)))
    assert not findings.problems
    return [each.spec for each in findings.candidates]


def test_the_shared_samples_give_their_expected_servers_and_keep_their_secrets(tmp_path):
    folder = shared_path("cases/configs")
    samples = [path for path in folder.iterdir() if ".expected" not in path.name]
    assert samples
    for sample in samples:
        expected = json.loads((folder / f"{sample.stem}.expected.json").read_text())
        store, findings = Store(tmp_path / f"{sample.stem}.db"), read_file(sample)
        summary = save(store.servers, findings.candidates, findings.problems)
        specs = [store.servers.reveal(each) for each in store.servers.all()]
        assert not summary.unusable
        assert expected["servers"] == {
            each.name: {"url": each.url}
            if each.url
            else {"command": each.command[0], "args": list(each.command[1:])}
            for each in specs
        }
        exported = export(each.masked for each in store.servers.all())
        assert exported == export(specs)
        visible = repr(
            [exported, *map(masked, specs), *map(type(tmp_path).read_bytes, tmp_path.glob("*.db*"))]
        )
        for secret in expected["secrets"]:
            assert secret not in visible
            assert secret not in repr(specs) or any(secret in secrets_in(each) for each in specs)
        store.close()


def test_the_summary_counts_each_outcome(store):
    store.servers.save(ServerSpec("taken", ("old",)))
    entries = {
        "taken": {"command": "new"},
        "bad": {},
        "\ud800": {"command": "x"},
        "off": {"command": "${X}", "disabled": True},
        "blank": {"url": URL, "headers": {"Authorization": "Bearer <token>"}},
    }
    findings = read_text(json.dumps(entries))
    assert str(save(store.servers, findings.candidates, findings.problems)) == (
        "2 servers added (1 without a token, 1 with placeholders, 1 disabled), "
        "1 skipped (name already saved), 1 unusable, 1 not saved"
    )
    assert store.servers.find("taken").stored_spec.command == ("old",)
    assert store.servers.find("blank").stored_spec == ServerSpec("blank", url=URL)


@pytest.mark.parametrize(
    "spec",
    [
        ServerSpec("a", ("run", "a b"), {"SORT_KEY": "name"}, "/srv", "/home", enabled=False, watch=("/w",)),
        ServerSpec("a", ("my program",)),
        ServerSpec("a", ("sh", "-c", "echo ${HOME} <HTML>"), timeout=900, capabilities=(), meta={"a": [1]}),
        ServerSpec("a", ("run", "$X"), placeholders="gemini"),
        ServerSpec("a", ("run", "{file:k}"), placeholders="opencode", origin="/p/opencode.json"),
        ServerSpec("a", ("run", "${input:k}"), placeholders="standard", questions={"k": {"password": True}}),
        ServerSpec("a", url="${BASE}/mcp", bearer_token="${T}", placeholders="standard"),
        ServerSpec(
            "a", url=URL, transport="http", oauth=OAuthSettings(), verify_tls=False, protocol="2025-06-18"
        ),
        ServerSpec(
            "a", url=URL, transport="sse", oauth=OAuthSettings("i", scopes="a b", omit_resource="always")
        ),
    ],
)
def test_an_export_imports_as_the_same_server(spec):
    assert again(spec) == [spec]


def test_the_bearer_token_is_exported_as_a_placeholder_however_it_was_given():
    expected = {
        "mcpServers": {"a": {"type": "http", "url": URL, "headers": {"Authorization": "Bearer <token>"}}}
    }
    assert export([ServerSpec("a", url=URL, bearer_token=S)]) == expected
    assert export([ServerSpec("a", url=URL, headers={"authorization": f"Bearer {S}"})]) == expected


@pytest.mark.parametrize(
    "spec",
    [
        ServerSpec("a", ("sh", "${HOME}", "--token", S, S, f"pg://me:{S}@db"), {"A_KEY": S}),
        ServerSpec(
            "a", url=f"https://x/{S}/mcp?key={S}", headers={"X-Api-Key": S}, oauth=OAuthSettings("i", S)
        ),
    ],
)
def test_an_exported_secret_is_asked_for_again(spec):
    class Answers(dict):
        def get(self, key):
            return S

    [imported] = again(spec)
    assert S not in repr(imported)
    assert expand(imported, Answers(), Masker()) == spec
