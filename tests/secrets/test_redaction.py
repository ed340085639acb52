import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coco_tui.config.secret_detection import environment_masker
from coco_tui.contract.masks import MASK
from coco_tui.secrets.masking import Masker, Redactor
from tests.support.secrets_server import spellings

KEY = "q7Zk2m/Wp9X?vT4b>Lr8NcY"
WORDS = st.sampled_from(["1234", "development", "prometheus", "shop", "reports/2026/q3.csv", "true"])
DOCUMENTS = st.recursive(
    WORDS | st.sampled_from([1234, 1234.5, None, True]) | st.text('é😀\\"/ \n,{', max_size=4),
    lambda inner: (
        st.lists(inner | inner.map(json.dumps), max_size=3) | st.dictionaries(WORDS, inner, max_size=3)
    ),
    max_leaves=8,
)
SETTINGS = st.dictionaries(st.sampled_from(["DB_PASSWORD", "SECRET_KEY", "S3_KEY", "GH_TOKEN"]), WORDS)


@given(SETTINGS, DOCUMENTS, st.sampled_from(spellings(KEY)), st.booleans(), st.booleans())
def test_only_the_credentials_bytes_change(settings, document, spelled, is_ascii, is_strict):
    def frame(secret):
        inner = json.dumps([document, f"é\n{secret} 😀"], ensure_ascii=is_ascii, indent=1)
        return json.dumps([document, secret, inner], ensure_ascii=is_ascii).encode()

    masker = environment_masker(settings | {"API_KEY": KEY})
    assert (masker.strict if is_strict else masker).json(frame(spelled)) == frame(MASK)


def test_a_weak_value_is_masked_live_only_beside_a_telling_name():
    masker = environment_masker({"DB_PASSWORD": "1234"})
    given = {"password": "1234", "token": "5678", "id": "1234", "env": "A=1234 DB_PASSWORD=1234"}
    assert masker.value(given) == given | {"password": MASK, "env": f"A=1234 DB_PASSWORD={MASK}"}


@pytest.mark.parametrize(
    "template",
    [
        '{"apiKey": "%s"}',
        '{"a": "{\\"refresh_token\\":  \\"%s\\"}"}',
        '{"a": "https://x/?a=1&access_token=%s&b=2"}',
        '{"a": "postgres://me:%s@db/x"}',
        '{"a": "user: me\\npassword: %s\\nport: 1"}',
        '{"headers": {"Authorization": "%s"}}',
        '{"passwords": ["%s"]}',
        '[{"name": "DB_PASSWORD", "value": "%s"}]',
        '{"text": "user,password,role\\nana,%s,admin\\n"}',
        '{"text": "user,password\\r\\nana,\\r\\n\\r\\nbo,%s"}',
        '{"text": "\\ufeffapi_key;user\\n%s;ana"}',
        '{"text": "token\\tuser\\n%s\\tana"}',
        '{"text": "\\"note\\",\\"Password\\"\\n\\"a,\\n\\"\\"b\\",\\"%s\\"\\n"}',
    ],
)
def test_a_string_under_a_telling_name_is_not_kept(template):
    assert Masker().strict.json((template % "cat").encode()).decode() == template % MASK


@pytest.mark.parametrize(
    "value",
    [
        {"cursor": "eyJhbGciOiJIUzI1.eyJzdWIiOiIxMjM0.abc", "next_page_token": "a1", "progressToken": "p1"},
        {"text": "suite,pass,tokens\nunit,true,1200\n", "prose": "Sorry, wrong password\nTry again"},
        {"password": 1234, "token_type": "bearer", "max_tokens": "9", "key": "a1", "secret": ""},
        {"text": "invalid token: expired; password = read()", "passwordChangedAt": "2026-01-01"},
        {"text": 'Bearer resource_metadata="https://example.com/.well-known/x"'},
        {"inputSchema": {"properties": {"password": {"type": "string"}}, "required": ["password"]}},
    ],
)
def test_what_is_no_secret_is_kept(value):
    assert Masker().strict.value(value) is value


def test_a_token_is_known_by_its_shape():
    assert Masker().strict.value({"a": "x\nghp_" + "a1" * 18}) == {"a": f"x\n{MASK}"}


def test_a_marked_answer_and_its_later_echo_are_not_kept():
    redactor = Masker().strict
    redactor.value({"requestedSchema": {"properties": {"code": {"type": "string", "format": "password"}}}})
    assert redactor.value({"action": "accept", "content": {"code": "open5esame"}})["content"] == {
        "code": MASK
    }
    assert redactor.value({"code": "E1", "text": "got open5esame"}) == {"code": "E1", "text": f"got {MASK}"}


@pytest.mark.parametrize(("password", "echo"), [("1234", "1234"), ("zebra", "zebra"), ("open5esame", MASK)])
def test_a_weak_argument_is_masked_in_its_result_only_beside_a_telling_name(password, echo):
    redactor = Masker().strict
    assert redactor.call("login", {"password": password}) == ("login", {"password": MASK})
    result = {"note": password, "password": password, "env": f"DB_PASSWORD={password}"}
    assert redactor.value(result) == {"note": echo, "password": MASK, "env": f"DB_PASSWORD={MASK}"}


def test_a_contract_keeps_its_names_and_enums():
    def tool(prose):
        return {"name": KEY, "description": prose, "inputSchema": {"properties": {KEY: {"enum": [KEY]}}}}

    assert Masker([KEY]).value(tool(KEY)) == tool(MASK)


def test_a_credential_that_a_report_cut_short_is_masked():
    assert Masker([KEY]).text(f"got {KEY[:12]}…") == f"got {MASK}…"


@pytest.mark.parametrize("padding", ["", "word " * 1000, "é\ud800 " * 2000])
@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("mysql --password S3cr3tPw8 -h db", "S3cr3tPw8"),
        ("tool --api-key 'open sesame'", "open sesame"),
        ("<user>bo</user><password>sesame</password>", "sesame"),
        ("got ghp_A1b2C3d4E5f6G7h8I9j0K1l2", "ghp_A1b2C3d4E5f6G7h8I9j0K1l2"),
        ("known Zq8xV2mN7pL4kR9t", "Zq8xV2mN7pL4kR9t"),
        ("Pass --token to sign in, or --password --verbose, or --token $MINE\n--password TEXT", ""),
        ("login <user> <password> and <token>expired", ""),
    ],
)
def test_options_and_elements_hide_their_secrets_in_a_text_of_any_length(text, secret, padding):
    raw = json.dumps({"text": f"{padding}{text}"}).encode()
    masked = json.loads(Masker(["Zq8xV2mN7pL4kR9t"]).strict.json(raw))["text"]
    assert masked == padding + (text.replace(secret, MASK) if secret else text)
    assert Masker(["Zq8xV2mN7pL4kR9t"]).strict.text(padding + text) == masked


SIGNATURE = "kX9f2Qm7Lp%2BzR4vT8wYb1Nc%3D"


@pytest.mark.parametrize("padding", ["", "word " * 1000 + "é\n"])
@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("curl -u ana:@@ https://x.test", "sesame"),
        ("curl https://x.test/?a=1&b=2 -sSu ana:@@ | jq .", "se:s,ame"),
        ("/usr/bin/curl -H 'A: b; c' \\\n  --user 'ana:@@' x.test", "open sesame"),
        ('curl.exe --proxy-user=ana:"@@" x.test', "open sesame"),
        ('sh -c "curl -uana:@@"', "sesame"),
        ("Command '['curl', '-u', 'ana:@@', 'x.test']' failed", "sesame"),
        ("curl -u @@:X x.test", "q7Zk2mWp9XvT4bLr8NcY"),
        ("curl -b '@@' x.test", "a=1; sid=sesame"),
        ("GET / HTTP/1.1\r\nCookie: @@\r\nHost: x.test", 'a=1; sid=sesame;b="c"; d='),
        ("curl -H 'cookie: @@' x.test", "theme=dark; sid=sesame"),
        ("Cookie: @@\nHost: x.test", 'g_state={"i_l":0,"i_t":["a b", {"c":"d"}]}; sid=sesame'),
        ('curl -H "Cookie: @@" x.test', 'a=1; cart=j:[{\\"id\\":1}]'),
        ("Cookie: @@", "a=1; user[id]=7; user[key]=sesame"),
        ("Cookie: @@ and more", "a=1;   sid=sesame"),
        ("Set-Cookie: @@; Path=/", 'state={"a":"sesame"}'),
        ("Set-Cookie: @@; Path=/; Max-Age=60", "s=1"),
        ("https://x.test/a?sig=@@", SIGNATURE),
        ("See https://x.test/a?sv=2024-11-04&sig=@@.", SIGNATURE),
        ("https://x.test/a?X-Amz-Expires=60&X-Amz-Signature=@@&b=1", "0a1b" * 16),
        ('<a href="/a?Expires=1&amp;Signature=@@">', "Ab1~c-D2_" * 4),
        ("/a?oauth_signature=@@#top", SIGNATURE),
    ],
)
def test_a_written_request_hides_its_login_cookies_and_signature(template, secret, padding):
    def forms(value):
        text = padding + template.replace("@@", value)
        return {"text": text, "nested": json.dumps([text])}

    masked = forms(MASK)
    assert Masker().strict.text(forms(secret)["text"]) == masked["text"]
    for key, text in forms(secret).items():
        assert json.loads(Masker().strict.json(json.dumps([text]).encode())) == [masked[key]]
    assert Masker().strict.value(masked) is masked


@pytest.mark.parametrize(
    "text",
    [
        "docker run -u 1000:1000 app; date -u +%H:%M; rsync -u host:dir .",
        "curl x.test && docker run -u 1000:1000 app",
        "curl x.test | sudo -u www:www sh\nchown -u a:b",
        "curl -u ana x.test --user-agent a:b -b cookies.txt",
        'curl -u "$USER:$PASSWORD" -u ana:${PW} -u ana:<password> -u ana:***',
        "libcurl -u a:b",
        "Cookie: a small biscuit; size=3",
        "/kill?sig=SIGTERM&signature=transfer_with_authorization&design=0a1b0a1b0a1b0a1b0a1b",
        "sig=0a1b0a1b0a1b0a1b0a1b",
    ],
)
def test_what_only_resembles_a_written_request_is_kept(text):
    assert Masker().strict.value([text]) == [text]


def test_curl_as_a_list_hides_its_password():
    def commands(password):
        options = ["-s", "-u", f"ana:{password}", "x.test"]
        return [["curl", *options], {"command": "curl", "args": options}, ["docker", "-u", "app:app"]]

    assert Masker().strict.value(commands('se"same')) == commands(MASK)


def test_a_command_as_a_list_hides_only_the_value_of_a_secret_option():
    command = ["db", "--password", "sesame", "--user", "bo", "--token", "--api-key=k1", "file"]
    expected = ["db", "--password", MASK, "--user", "bo", "--token", f"--api-key={MASK}", "file"]
    assert Masker().strict.value({"command": command}) == {"command": expected}


@pytest.mark.parametrize("name", ["cookie:a=", "token=", "API_KEY="])
def test_names_within_one_long_value_are_not_each_judged(name):
    judged = []

    class Counting(Redactor):
        def _is_secret(self, name, value):
            judged.append(name)
            return super()._is_secret(name, value)

    masked = Counting(Masker()).text(f"{name * 5000}sesame and more")
    assert masked.endswith(f"{MASK} and more")
    assert len(masked) < 50
    assert len(judged) < 50


def test_a_name_at_the_end_of_a_long_value_has_a_value_of_its_own():
    assert "sesame" not in Masker().strict.text("token=" * 100 + "password='sesame'")
    assert "1234" not in Masker(weak=["1234"]).text("token=" * 100 + "1234")


def test_many_ordinary_settings_in_one_word_are_kept():
    text = "|".join(f"FIELD_{number}=value" for number in range(100))
    assert Masker().strict.text(text) == text


@pytest.mark.parametrize("index", range(len(spellings(KEY))))
def test_a_long_credential_is_masked_in_each_spelling_after_a_plain_one(index):
    key = "".join(f"{KEY}{number}" for number in range(10))
    masked = Masker([key]).value([f"{key} {key[:-5]} {spellings(key)[index]} {key}"])[0].split()
    assert [*masked[:2], masked[-1]] == [MASK, key[:-5], MASK]
    assert len("".join(masked[2:-1])) < 40
