from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coco_tui.config.placeholder_syntax import DIALECTS
from coco_tui.config.secret_references import extract_secrets, restore_secrets
from coco_tui.config.server_spec import ServerSpec
from coco_tui.errors import CocoError

PIECES = st.sampled_from(
    [
        *" \"'=:;&@/?\\{}%1é\n",
        *("--token", "-u", "TOKEN=", "key=", "Bearer ", "https://", "example.com", "me:", "Cookie: ", "%2F"),
        *("${A", ":-", "${env:B}", "<TOKEN>", "hunter2-9", "ghp_" + "a1B2" * 6, "[REDACTED]"),
    ]
)
TEXTS = st.lists(PIECES, max_size=8).map("".join)
MAPS = st.dictionaries(st.sampled_from(["API_KEY", "Authorization", "Cookie", "MODE"]), TEXTS, max_size=2)
SPECS = st.builds(
    ServerSpec,
    command=st.lists(TEXTS, max_size=3).map(tuple),
    env=MAPS,
    url=TEXTS,
    headers=MAPS,
    bearer_token=TEXTS,
    cwd=TEXTS,
    placeholders=st.sampled_from(["", *DIALECTS]),
)


@given(SPECS)
def test_sealed_settings_come_back_exactly(spec):
    stored_spec, secrets = extract_secrets(spec)
    assert restore_secrets(stored_spec, secrets) == spec


def test_text_that_looks_like_a_seal_is_refused():
    with pytest.raises(CocoError, match="stored secret"):
        extract_secrets(ServerSpec(command=("run", "‹secret:1›"), env={"API_KEY": "hunter2-9"}))


@given(st.text("ab1/+= ", min_size=1, max_size=12), TEXTS, TEXTS, st.booleans())
def test_a_token_is_sealed_wherever_else_it_stands(tail, left, right, is_encoded):
    token = f"Zq7Zq7x{tail}"
    repeated = f"{left}{quote(token, safe='') if is_encoded else token}{right}"
    spec = ServerSpec(command=(repeated,), url=repeated, cwd=repeated, bearer_token=token)
    stored_spec, secrets = extract_secrets(spec)
    assert token not in str(stored_spec)
    assert quote(token, safe="") not in str(stored_spec)
    assert restore_secrets(stored_spec, secrets) == spec
