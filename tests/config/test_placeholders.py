import os

import pytest

from coco_tui.client.failures import Failure, Step
from coco_tui.client.placeholders import MissingValue, UnresolvedPlaceholders, expand
from coco_tui.config.server_spec import ServerSpec
from coco_tui.contract.masks import MASK
from coco_tui.secrets.masking import Masker
from tests.support.client import RecordingConnection
from tests.support.mock import mock_command


def imported(*words, **settings):
    return ServerSpec(**{"command": ("run", *words), "placeholders": "standard"} | settings)


@pytest.mark.parametrize(
    ("dialect", "written", "used"),
    [
        ("standard", "${SET}/${env:SET}/$SET/{env:SET}", "v/v/$SET/{env:SET}"),
        ("standard", "${UNSET:-d} ${EMPTY:-e} ${SET:-f} ${UNSET:-${SET}} [${EMPTY}]", "d e v v []"),
        ("standard", "${workspaceFolder}${/}${workspaceFolderBasename}", "/srv/app/app"),
        ("standard", "${TRICKY} ${1} <div>", "${SET} ${1} <div>"),
        ("gemini", "$SET ${SET}", "v v"),
        ("opencode", "{env:SET} ${SET}", "v ${SET}"),
        ("codex", "${SET}", "${SET}"),
    ],
)
def test_each_dialect_expands_its_own_forms_once(monkeypatch, dialect, written, used):
    for name, value in {"SET": "v", "EMPTY": "", "TRICKY": "${SET}"}.items():
        monkeypatch.setenv(name, value)
    spec = imported(written, placeholders=dialect, default_cwd="/srv/app")
    assert expand(spec, {}, Masker()).command == ("run", used)


def test_every_unresolved_placeholder_is_named_with_a_way_to_supply_it(monkeypatch):
    questions = {"pin-code": {"description": "Door code", "password": True}, "zone": {"default": "north"}}
    spec = imported(
        "${WHERE}", "${input:pin-code}", "${input:zone}", "--token", "${T}", "<API_KEY>", questions=questions
    )
    monkeypatch.setenv("API_KEY", "meant for another server")
    with pytest.raises(UnresolvedPlaceholders) as caught:
        expand(spec, {}, Masker())
    assert caught.value.step is Step.SETTINGS
    assert caught.value.missing == [
        MissingValue("WHERE", "${WHERE}", False, "WHERE"),
        MissingValue("input:pin-code", "${input:pin-code} (Door code)", True, "COCO_INPUT_PIN_CODE"),
        MissingValue("T", "${T}", True, "T"),
        MissingValue("blank:API_KEY", "<API_KEY>", True, "COCO_INPUT_API_KEY"),
    ]
    for each in caught.value.missing:
        assert each.variable in caught.value.hint
        monkeypatch.setenv(each.variable, "x")
    assert expand(spec, {}, Masker()).command == ("run", "x", "x", "north", "--token", "x", "x")


def test_only_the_secrets_among_the_values_reach_the_masker(tmp_path):
    (tmp_path / "held").write_text("from-a-file\n")
    spec = imported(
        *("${input:a}", "${file:held}", "${MY_TOKEN}", "--password", "x${P}", "--region", "${R}"),
        questions={"a": {"password": True}},
        origin=str(tmp_path / "mcp.json"),
    )
    masker = Masker()
    expand(spec, {"input:a": "typed", "MY_TOKEN": "named", "P": "placed", "R": "north"}, masker)
    assert masker.text("typed from-a-file named placed north") == f"{MASK} {MASK} named placed north"
    expand(spec, {"input:a": "typed", "MY_TOKEN": "n4m3d-Zk2", "P": "pl4c3d-Wp9", "R": "n0r7h-Lr8"}, masker)
    assert masker.text("n4m3d-Zk2 pl4c3d-Wp9 n0r7h-Lr8") == f"{MASK} {MASK} n0r7h-Lr8"


def test_an_argument_may_name_a_line_of_the_entrys_own_environment():
    spec = imported("Authorization:${HEADER}", env={"HEADER": "Bearer abc", "PATH": "${PATH}:/opt"})
    used = expand(spec, {}, Masker())
    assert (used.command[1], used.env["PATH"]) == ("Authorization:Bearer abc", os.environ["PATH"] + ":/opt")
    with pytest.raises(UnresolvedPlaceholders):
        expand(imported(env={"A1": "${B1}", "B1": "${A1}"}), {}, Masker())


def test_an_env_file_lies_below_the_entrys_own_lines(tmp_path):
    (tmp_path / ".env").write_bytes(
        b'\xef\xbb\xbfA=1\r\n# note\r\n\r\nexport B="two words"\r\nC=file\r\nTOKEN=hush1\r\n'
    )
    masker = Masker()
    used = expand(imported(env={"C": "own"}, env_file=".env", default_cwd=str(tmp_path)), {}, masker)
    assert used.env == {"A": "1", "B": "two words", "C": "own", "TOKEN": "hush1"}
    assert masker.text("hush1 API_TOKEN=hush1") == f"hush1 API_TOKEN={MASK}"


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda path: None, "cannot read"),
        (os.mkfifo, "not a file"),
        (lambda path: path.write_text("A=1\n\nb c\n"), "line 3"),
    ],
)
def test_an_unusable_env_file_is_named(tmp_path, make, words):
    make(tmp_path / ".env")
    with pytest.raises(Failure, match=words):
        expand(imported(env_file=str(tmp_path / ".env")), {}, Masker())


async def test_an_answer_reaches_the_server_and_neither_the_settings_nor_the_log():
    connection = RecordingConnection(imported(command=tuple(mock_command()), env={"APP_TOKEN": "${input:t}"}))
    with pytest.raises(UnresolvedPlaceholders) as caught:
        await connection.connect()
    connection.inputs[caught.value.missing[0].key] = "typed-answer-1"
    await connection.connect()
    try:
        outcome = await connection.call("env", name="APP_TOKEN")
    finally:
        await connection.disconnect()
    assert MASK.encode() in outcome.masked(connection.masker).raw
    assert "typed-answer-1" not in repr((connection.lines, connection.spec))
