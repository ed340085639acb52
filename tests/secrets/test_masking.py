import base64
import json
from urllib.parse import quote, quote_plus

import pytest

from coco_tui.contract.masks import MASK
from coco_tui.secrets.masking import Masker

SECRET = 'pä ss/"word"\\1234'


@pytest.mark.parametrize(
    "spell",
    [
        str,
        quote,
        quote_plus,
        lambda text: json.dumps(text)[1:-1],
        lambda text: json.dumps(json.dumps(text))[3:-3],
    ],
)
def test_a_secret_is_masked_however_it_is_spelled(spell):
    masker = Masker([SECRET])
    assert masker.text(f"a {spell(SECRET)} b") == f"a {MASK} b"
    assert json.loads(masker.json(json.dumps({"k": spell(SECRET)}).encode())) == {"k": MASK}


def test_masked_json_stays_json_and_keeps_the_rest_as_it_was():
    raw = rb'{"12345678": 12345678, "n": 1.10, "t": "\u00e9\ud83d\ude00\/ %b\\", "j": "[12345678,  \"%b\"]"}'
    assert Masker(["12345678"]).json(raw % (b"12345678", b"12345678")) == raw % (MASK.encode(), MASK.encode())


def test_what_holds_no_secret_comes_back_itself():
    raw, value = b'{"a": "word"}', {"a": 1}
    assert Masker([SECRET]).json(raw) is raw
    assert Masker([SECRET]).value(value) is value


def test_a_short_secret_is_masked_only_as_a_word():
    assert Masker(["cats", "a"]).text("cats and bobcats, a") == f"{MASK} and bobcats, a"


def test_the_longer_of_two_secrets_wins_also_when_added_later():
    masker = Masker(["abcdefgh"])
    assert masker.text("abcdefgh-tail") == f"{MASK}-tail"
    masker.add(["abcdefgh-tail"])
    assert masker.text("abcdefgh-tail") == MASK


def test_each_line_of_a_key_is_masked():
    assert Masker(["A" * 20 + "\n" + "B" * 20]).text("B" * 20) == MASK


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\n    "])
@pytest.mark.parametrize("secret", ["Zq8xV2mN7pL4kR9tW3yB6cD1", "Zq8xV2mN7pL4kR9tW3yB6cD1?>~" * 5])
def test_a_secret_is_found_in_base64_wherever_a_line_breaks_it(secret, ending):
    masker = Masker([secret])
    for before in range(57):
        wrapped = base64.encodebytes(f"{'.' * before}{secret}{'.' * 120}".encode()).decode()
        text = wrapped.replace("\n", ending)
        masked = masker.text(text)
        assert len(masked.replace(MASK, "")) <= len(text) - len(secret)
        assert masked.endswith(text[-40:])
        assert json.loads(masker.json(json.dumps([text]).encode())) == [masked]
