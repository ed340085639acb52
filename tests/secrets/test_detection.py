import base64
import random
import string

import pytest

from coco_tui.config.oauth_settings import OAuthSettings
from coco_tui.config.secret_detection import (
    inherited_secrets,
    mask_header,
    mask_url,
    masked,
    secrets_in,
    weak_values_in,
)
from coco_tui.config.secret_references import (
    extract_secrets,
    has_secret_references,
    mask_references,
    restore_secrets,
)
from coco_tui.config.server_spec import ServerSpec
from coco_tui.config.setting_syntax import split_command
from coco_tui.contract.masks import MASK
from coco_tui.errors import CocoError
from coco_tui.secrets.classification import looks_random

S = "q7Zk2mWp9XvT4bLr8NcY"


def line(text, **settings):
    return ServerSpec(command=split_command(f"server {text}"), **settings)


HIDING_PLACES = [
    *(
        line(text)
        for text in (
            f"--api-key {S}",
            f"--key {S}",
            f"--token={S}",
            f"-e APP_TOKEN={S}",
            f"--env=DB_PASSWORD={S}",
            f"--header 'Authorization: Bearer {S}'",
            f"-H X-Api-Key:{S}",
            f"-u me:{S}",
            f"postgres://me:{S}@db/shop",
            f"'Server=db;Password={S};Port=1'",
            f"""--config '{{"apiKey": "{S}"}}'""",
            f"-c 'exec run --token {S} --fast'",
            f"""-c 'run --password "{S}"'""",
            f"""-c "TOKEN='{S}' run" """,
            f"""-c "run -H 'X-Api-Key: {S}'" """,
            f"https://example.com/s/{S}/mcp",
        )
    ),
    line(f"--token {S} {S}", name=f"mine {S}"),
    line("", name=f"server --api-key {S}"),
    *(
        line("", env={name: S})
        for name in ("PGPASSWORD", "apiKey", "LIBRARY_KEY", "PRIMARY_KEY", "TOKEN_PROD")
    ),
    line("", env={"DSN": f"https://{S}@example.com/1"}),
    line("", env={"HEADERS": f'{{"Authorization": "Bearer {S}"}}'}),
    line("", env={"PASSWORD": f"${{PASSWORD:-{S}}}"}, placeholders="standard"),
    line(f"'${{API_TOKEN:-{S}}}'", placeholders="standard"),
    line("", questions={"id": {"password": True, "default": S}}),
    ServerSpec(url=f"https://example.com/mcp?a=1&api_key={S}"),
    ServerSpec(url=f"https://example.com/{S}/sse"),
    ServerSpec(url="https://example.com", proxy=f"http://me:{S}@proxy:3128"),
    ServerSpec(url="https://example.com", headers={"Cookie": f"a=1; session={S}"}),
    ServerSpec(url="https://example.com", bearer_token=S),
    ServerSpec(url="https://example.com", oauth=OAuthSettings(client_id="me", client_secret=S)),
    ServerSpec(url="https://example.com", meta={"auth": {"token": S}}),
]


@pytest.mark.parametrize("spec", HIDING_PLACES)
def test_a_secret_is_found_sealed_and_restored_wherever_it_stands(spec):
    stored_spec, secrets = extract_secrets(spec)
    assert S in secrets_in(spec)
    assert S not in repr(masked(spec)) + repr(stored_spec)
    assert has_secret_references(stored_spec)
    assert restore_secrets(stored_spec, secrets) == spec
    assert mask_references(stored_spec) == masked(spec) == masked(masked(spec))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PASSWORD", "swordfish"),
        ("PASSWORD", "123456"),
        ("PASSWORD", "$ECRET99"),
        ("LIBRARY_KEY", "correct-horse-battery"),
        ("AWS_SECRET_ACCESS_KEY", "/K7MDENG/bPxRfiCYwJalrXUtnFEMI"),
        ("ANYTHING", "ghp_" + "a1" * 18),
    ],
)
def test_a_secret_need_not_look_random(name, value):
    spec = line("", env={name: value}, placeholders="standard")
    assert extract_secrets(spec)[1] == [value]
    assert value in secrets_in(spec) | weak_values_in(spec)


@pytest.mark.parametrize(
    "setting",
    ["SECRET_KEY=development", "DB_PASSWORD=prometheus", "DB_PASSWORD=1234", "S3_KEY=reports/2026/q3.csv"],
)
def test_a_weak_value_is_sealed_but_not_hunted(setting):
    assert extract_secrets(line(setting))[1] == [setting.partition("=")[2]]
    assert secrets_in(line(setting)) == set()


def test_the_parameters_of_a_challenge_are_no_secret():
    challenge = 'Bearer resource_metadata="http://127.0.0.1:1/.well-known/x", error="invalid_token"'
    assert mask_header("WWW-Authenticate", challenge) == mask_url(challenge) == challenge


@pytest.mark.parametrize("value", ["$(pass show my/key)", "`cat key`", S])
def test_in_a_script_only_the_value_is_hidden(value):
    spec = ServerSpec(command=("sh", "-c", f"MY_API_KEY={value} python3 server.py"))
    assert masked(spec).command[2] == f"MY_API_KEY={MASK} python3 server.py"
    assert restore_secrets(*extract_secrets(spec)) == spec


@pytest.mark.parametrize(
    "text",
    [
        "--key name",
        "--sort-key createdAt",
        "SORT_KEY=created_at",
        "PARTITION_KEY=tenant_id2",
        "MAX_TOKENS=4096",
        "--max-token 100000",
        "TOKEN_BUDGET=200000",
        "TOKENIZERS_PARALLELISM=false",
        "--tokenizer cl100k_base",
        "--credentials /etc/app/creds",
        "--credentials service-account.json",
        "GOOGLE_APPLICATION_CREDENTIALS=~/gcp/sa",
        "--private-key ./id_rsa",
        "--token-file secret-place",
        "--no-auth serve",
        "--auth none",
        "--token --verbose",
        "AUTH_SERVER=https://login.example.com",
        "KEYBOARD=dvorak MONKEY=capuchin AUTHOR=somebody BYPASS=everything",
        "-u 1000:1000",
        "http://localhost:8080?mail=a@example.com",
        "https://example.com/api/v2/model-context-protocol-2025-11-25/getUserAccountDetails",
        "https://raw.githubusercontent.com/a/b/3f786850e387550fdab836ed7e6dc881de23001b/x.py",
    ],
)
def test_an_ordinary_value_is_left_alone(text):
    assert vars(masked(line(text))) == vars(line(text))
    assert secrets_in(line(text)) == set()


@pytest.mark.parametrize(
    "text",
    ["POSTGRES_PASSWORD=postgres", "postgres://postgres:postgres@db/x", "APP_KEY=weather", "--auth github"],
)
def test_a_doubtful_value_is_sealed_but_not_masked_in_traffic(text):
    assert len(extract_secrets(line(text))[1]) == 1
    assert secrets_in(line(text)) == set()


@pytest.mark.parametrize("value", ["${TOKEN}", "Bearer ${env:A}", "${A}:${input:b}", "<YOUR_TOKEN>"])
def test_a_placeholder_is_no_secret(value):
    spec = ServerSpec(
        url="https://${env:U}:${env:P}@x/?key=${K}", headers={"Authorization": value}, placeholders="standard"
    )
    assert extract_secrets(spec) == (spec, [])


@pytest.mark.parametrize("alphabet", [string.hexdigits[:16], string.ascii_letters + string.digits + "-_"])
def test_nearly_every_generated_token_looks_random(alphabet):
    chance = random.Random(1)
    assert sum(looks_random("".join(chance.choices(alphabet, k=32))) for _ in range(1000)) >= 990


def test_the_text_around_a_secret_stays():
    assert mask_header("Authorization", f"Bearer {S}") == f"Bearer {MASK}"
    assert (
        mask_url(f"https://me:a#b{S}@x/{S}/mcp?t=1&sig={S}")
        == f"https://me:{MASK}@x/{MASK}/mcp?t=1&sig={MASK}"
    )


def test_a_login_is_also_known_as_basic_authentication_spells_it():
    assert base64.b64encode(b"me:p@ss1").decode() in secrets_in(ServerSpec(url="https://me:p%40ss1@x"))


def test_only_real_secrets_are_taken_from_the_environment():
    environment = {
        "PWD": "/srv",
        "OLDPWD": "/srv/x",
        "SSH_AUTH_SOCK": "/tmp/a",
        "PASS": "short",
        "GH_TOKEN": S,
    }
    assert inherited_secrets(environment) == {S}


def test_a_seal_for_no_secret_is_refused():
    with pytest.raises(CocoError, match="no stored secret"):
        restore_secrets(line("‹secret:2›"), ["one"])


@pytest.mark.parametrize("step", ["a=", "--a="])
def test_endlessly_nested_names_neither_crash_nor_hide_a_secret(step):
    text = f"{step * 5000}token={S}"
    assert S not in mask_header("Location", text) + masked(ServerSpec(command=("run", text))).address
