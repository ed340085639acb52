import html
import json
import re
import shutil
import subprocess
import time
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coco_tui.board.health import check, check_all
from coco_tui.board.privacy import PrivacyFilter
from coco_tui.board.rows import stored_rows
from coco_tui.board.site import slug, write_site
from coco_tui.config.server_spec import ServerSpec
from coco_tui.errors import CocoError
from tests.board.support import tool

MARKUP = "\"'></title></code><img src=x onerror=window.ran=1><script>window.ran=1</script>{{7*7}}&amp;"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
PROBE = """<script>addEventListener("load", () => { document.body.textContent = JSON.stringify({
  ran: !!window.ran,
  scripts: document.scripts.length,
  text: document.body.innerText,
  images: [...document.images].map(image => image.naturalWidth > 0),
  links: [...document.links].map(link => link.href),
  overflows: document.documentElement.scrollWidth > innerWidth,
  background: getComputedStyle(document.body).backgroundColor,
}) })</script>"""


@pytest.fixture
def publish(store, tmp_path):
    def write():
        write_site(store, stored_rows(store), tmp_path / "site")
        return contents(tmp_path / "site")

    return write


@pytest.fixture
async def marked_up(saved, store, publish):
    """A site in which every text that a user or a server chooses is markup."""
    server, entry = await saved(MARKUP)
    info = {"name": MARKUP, "version": "<b>\x00\ud800\u202e"}
    server.on["initialize"] = lambda asked: server.initialize(asked) | {"serverInfo": info}
    server.tools = [tool(MARKUP), tool("long" * 100)]
    await check(store, entry)
    server.tools = []
    await check(store, entry)
    return publish()


def contents(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def in_browser(page, *flags):
    """Without its content security policy, so that the escaping alone is tested."""
    probed = page.with_name("probed.html")
    probed.write_text(re.sub("<meta http-equiv.*", PROBE, page.read_text()))
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = [CHROMIUM, "--headless", "--no-sandbox", *offline, *flags, "--dump-dom", probed.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    return json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))


async def test_each_server_gets_a_page_with_dated_changes_a_badge_and_json(saved, store, publish):
    server, entry = await saved()
    await saved("idle", enabled=False)
    await check(store, entry)
    assert ">up<" in publish()["servers/weather.svg"]
    server.tools = []
    row = await check(store, entry)
    files = publish()
    pages = {f"servers/{name}.{kind}" for name in ("weather", "idle") for kind in ("html", "svg", "json")}
    assert files.keys() == {"index.html", "board.json", *pages}
    listed = json.loads(files["board.json"])["servers"]
    assert [(each["status"], each["page"]) for each in listed] == [
        ("up", "servers/weather.html"),
        ("disabled", "servers/idle.html"),
    ]
    (change,) = json.loads(files["servers/weather.json"])["changes"]
    assert [(edit["path"], edit["summary"]) for edit in change["edits"]] == [("tools.work", "tool removed")]
    assert time.strftime(">%Y-%m-%d %H:%M<", time.gmtime(row.last_change.at)) in files["servers/weather.html"]
    assert ">up, breaking change<" in files["servers/weather.svg"]
    assert 'alt="MCP status: up, breaking change"' in files["servers/weather.html"]
    assert "<code>tools.<wbr>work<wbr></code>" in files["servers/weather.html"]
    server.tools = [tool("harmless")]
    await check(store, entry)
    assert ">up, breaking change<" in publish()["servers/weather.svg"]


async def test_markup_stays_text_and_nothing_is_loaded_from_elsewhere(marked_up):
    for name, text in marked_up.items():
        if name.endswith(".svg"):
            assert ElementTree.fromstring(text)[0].text.startswith(MARKUP)
        elif name.endswith(".html"):
            assert MARKUP in html.unescape(text)
            assert not re.search(r"<script|<img src=x|<b>\\|src=\"(?!\.\./)|url\(|@import|[\x00\u202e]", text)


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")
async def test_a_browser_shows_markup_as_text_on_a_narrow_light_and_a_wide_dark_screen(marked_up, tmp_path):
    site = tmp_path / "site"
    page = site / json.loads(marked_up["board.json"])["servers"][0]["page"]
    index = in_browser(
        site / "index.html", "--window-size=1200,800", "--blink-settings=preferredColorScheme=0"
    )
    detail = in_browser(page, "--window-size=500,800", "--blink-settings=preferredColorScheme=1")
    for shown in (index, detail):
        assert (shown["ran"], shown["scripts"], shown["overflows"]) == (False, 1, False)
        assert MARKUP in shown["text"]
        local = {link for link in shown["links"] if not link.startswith("https://modelcontextprotocol.io/")}
        assert local <= {(site / name).as_uri() for name in marked_up}
    assert page.as_uri() in index["links"]
    assert detail["images"] == [True]
    assert (index["background"], detail["background"]) == ("rgb(17, 20, 24)", "rgb(246, 247, 249)")


async def test_nothing_of_the_settings_or_of_a_failure_is_published(serve, saved, store, publish, tmp_path):
    env = {"API_TOKEN": "hush-token-123456", "TENANT": "hush-tenant"}
    server, entry = await saved(
        "", "stdio", shell="echo hush-noise; SERVE hush-argument", env=env, cwd=str(tmp_path)
    )
    info = {"name": f"files at {tmp_path}/hush", "version": "hush-tenant"}
    server.on["initialize"] = lambda asked: server.initialize(asked) | {"serverInfo": info}
    server.tools = [
        tool("hush-token-123456"),
        tool("file:///hush/notes.md"),
        tool("https://hush:hush@example.com/a?b=hush"),
        tool("work", tenant={"default": "hush-earlier-tenant"}, mode={"enum": ["a", "hush-tenant" * 30]}),
    ]
    await check(store, entry)
    server.tools = [tool("work", tenant={"default": "hush-tenant"}, mode={"enum": ["a"]})]
    remote = await serve("http")
    remote.intercept = lambda http: http.respond(500, b"hush-body")
    for spec in (
        ServerSpec(command=("sh", "-c", "echo hush-stderr >&2; exit 3")),
        ServerSpec(name="missing", command=("/hush/program",)),
        ServerSpec(url=remote.url.replace("//", "//hush:hush-password@") + "?team=hush"),
    ):
        store.servers.save(spec)
    rows = await check_all(store, store.servers.all())
    assert [row.health for row in rows] == ["up", "down", "down", "down"]
    files = publish()
    assert len(json.loads(files["servers/server_1.json"])["changes"][0]["edits"]) == 5
    for private in ("hush", str(tmp_path), "127.0.0.1", "relay.py"):
        assert [name for name, text in files.items() if private in name + text] == []


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ('resources["file:///srv/a.md"].name', 'resources["(local path)"].name'),
        ("in /srv/data and ~/notes, C:\\Users\\x", "in (local path) and (local path) (local path)"),
        ('"see\\n/srv/data"', '"see\\n(local path)"'),
        ("root:/srv/data", "root:(local path)"),
        ("postgres://me:pw@db/app?ssl=1", "postgres://db/app?…"),
        ("weather://forecast/{city}{?days}", "weather://forecast/{city}{?days}"),
        (
            "https://example.com/a/b #/$defs/a text/html and/or",
            "https://example.com/a/b #/$defs/a text/html and/or",
        ),
    ],
)
def test_local_paths_and_url_credentials_are_taken_out_and_other_text_stays(store, text, shown):
    entry = store.servers.save(ServerSpec(name="weather", command=("node", "index.js")))
    assert PrivacyFilter(store, entry).text(text) == shown


def test_a_name_that_was_once_its_command_line_is_not_published(store, publish):
    entry = store.servers.save(ServerSpec(command=("node", "hush.js")))
    store.servers.save(replace(entry.stored_spec, command=("node", "other.js")), entry)
    assert "hush" not in str(publish())


@given(st.lists(st.text() | st.sampled_from(["a", "A", "a_1", "a-1", "con", "../a", "a" * 300]), unique=True))
def test_file_names_are_safe_and_distinct_whatever_the_case(names):
    slugs = [slug(name, number) for number, name in enumerate(names)]
    assert len(set(slugs)) == len(names)
    assert all(re.fullmatch("[a-z0-9][a-z0-9_-]{0,80}", each) and each != "con" for each in slugs)


def test_the_pages_of_a_deleted_server_go_and_other_files_stay(store, publish, tmp_path):
    entry = store.servers.save(ServerSpec(name="weather", command=("node", "index.js")))
    page = publish()["servers/weather.html"]
    own = {"CNAME": "example.com", "servers/notes.html": "notes", "servers/copy.html": page}
    for name, text in own.items():
        (tmp_path / "site" / name).write_text(text)
    store.servers.delete(entry)
    files = publish()
    assert files.keys() == {"index.html", "board.json", *own}
    assert files.items() >= own.items()


@pytest.mark.parametrize("name", ["index.html", "servers/weather.svg", "servers"])
def test_a_file_that_the_board_did_not_write_is_never_replaced(store, publish, tmp_path, name):
    store.servers.save(ServerSpec(name="weather", command=("node", "index.js")))
    (path := tmp_path / "site" / name).parent.mkdir(parents=True)
    path.write_text("mine")
    with pytest.raises(CocoError, match=name):
        publish()
    assert contents(tmp_path / "site") == {name: "mine"}


@pytest.mark.parametrize(("folder", "file"), [(0o755, 0o644), (0o700, 0o600)])
def test_files_are_as_readable_as_their_folder(publish, tmp_path, folder, file):
    (tmp_path / "site").mkdir()
    (tmp_path / "site").chmod(folder)
    publish()
    assert (tmp_path / "site/index.html").stat().st_mode & 0o777 == file


def test_the_value_of_an_imported_placeholder_is_private_too(store, monkeypatch):
    monkeypatch.setenv("TENANT", "hush-tenant")
    spec = ServerSpec(name="a", command=("a", "b"), env={"OF": "${TENANT}"}, placeholders="standard")
    assert PrivacyFilter(store, store.servers.save(spec)).text("for hush-tenant") == "for [REDACTED]"


def test_a_value_from_an_env_file_is_private_too(store, tmp_path):
    (tmp_path / ".env").write_text("TENANT=hush-tenant\n")
    spec = ServerSpec(name="a", command=("a", "b"), env_file=str(tmp_path / ".env"))
    assert PrivacyFilter(store, store.servers.save(spec)).text("for hush-tenant") == "for [REDACTED]"


async def test_an_error_stands_out_and_a_clean_lint_does_not(saved, store, publish):
    server, entry = await saved()
    await check(store, entry)
    assert 'class="cause error"' not in publish()["index.html"]
    server.tools = [{"name": "no_schema"}]
    await check(store, entry)
    assert re.search(r'class="cause error">\d+ error', publish()["index.html"])
