"""The keywords that stand for the command line's flags in the Python API's hints."""

import pytest

from coco_tui.api.keywords import with_keywords
from coco_tui.cli.server_options import LIVE


def test_every_connection_flag_but_the_printing_one_has_a_keyword():
    flags = [option.opts[-1] for option in LIVE]
    assert [flag for flag in flags if with_keywords(flag) == flag] == ["--events"]


@pytest.mark.parametrize(
    ("hint", "rewritten"),
    [
        ("(--cert FILE --key FILE).", "(cert_file=… key_file=…)."),
        ("Use that (--transport sse).", 'Use that (transport="sse").'),
        ("give --dpop.", 'give oauth={"dpop": True}.'),
        ("for: --auth-param audience=URI.", 'for: oauth={"auth_params": {"audience": URI}}.'),
        ("(--allow-insecure-token)", "(allow_insecure_token=True)"),
        ("`coco-mcp --cli login SOURCE --scope a`", "`coco-mcp --cli login SOURCE --scope a`"),
    ],
)
def test_a_flag_is_rewritten_with_its_value_unless_it_is_in_a_command(hint, rewritten):
    assert with_keywords(hint) == rewritten
