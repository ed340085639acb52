import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coco_tui.config.oauth_settings import OAuthSettings
from coco_tui.config.server_spec import ServerSpec
from coco_tui.config.setting_syntax import join_command, parse_header, parse_variable, split_command
from coco_tui.errors import CocoError
from coco_tui.util.jsonvalue import dumps, loads


@given(st.lists(st.text("ab #='\"\\$\né")).map(tuple))
def test_a_joined_command_splits_into_the_same_words(words):
    assert split_command(join_command(words)) == words


def test_splitting_expands_nothing_and_knows_comments():
    assert split_command("run $HOME a#b '# c' # gone") == ("run", "$HOME", "a#b", "# c")
    with pytest.raises(CocoError, match="quot"):
        split_command("run 'open")


def test_settings_survive_json():
    spec = ServerSpec(url="http://x", oauth=OAuthSettings(), roots=("/a",), capabilities=(), meta={"a": [1]})
    assert ServerSpec.from_json(loads(dumps(spec.to_json()))) == spec


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({}, "either"),
        ({"url": "http://x", "command": ("a",)}, "either"),
        ({"url": "http://x:port"}, "URL"),
        ({"url": "${BASE}/mcp"}, "URL"),
        ({"command": ("a\0",)}, "NUL"),
        ({"command": ("a",), "env": {"A=B": ""}}, "variable name"),
        ({"url": "http://x", "headers": {"A b": ""}}, "header name"),
        ({"url": "http://x", "bearer_token": "a\r\nB: c"}, "line break"),
        ({"url": "http://x", "protocol": "new"}, "protocol"),
        ({"url": "http://x", "timeout": math.nan}, "timeout"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, words):
    with pytest.raises(CocoError, match=words):
        ServerSpec(**settings).check()


def test_only_the_first_separator_ends_a_name():
    assert parse_header("A: b=c:d") == parse_header("A=b=c:d") == ("A", "b=c:d")
    assert parse_variable("A=b=c ") == ("A", "b=c ")
