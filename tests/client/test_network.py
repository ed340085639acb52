import asyncio
import shutil
import socket
import ssl
import subprocess
from contextlib import closing, suppress

import pytest
import trustme

from coco_tui.client.failures import Failure, Step
from coco_tui.client.transports import connection_pool
from coco_tui.client.transports.network import make_client
from coco_tui.config.oauth_settings import OAuthSettings
from coco_tui.config.server_spec import ServerSpec
from coco_tui.wire.recorder import Recorder
from tests.support.scripted import until

FAR_HOST = "weather.invalid"


@pytest.fixture(autouse=True)
def no_name_resolves(monkeypatch):
    resolve = socket.getaddrinfo

    def only_loopback(host, *rest, **options):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return resolve(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)


@pytest.fixture
def closed_port():
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@pytest.fixture
def secure(serve, tmp_path):
    async def start(name="127.0.0.1"):
        authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(name).configure_cert(context)
        authority.cert_pem.write_to_path(tmp_path / "ca.pem")
        return await serve("http", tls=context), str(tmp_path / "ca.pem")

    return start


async def test_an_untrusted_certificate_fails_at_tls(secure, failure_of):
    server, _ = await secure()
    failure = await failure_of(server.spec())
    assert (failure.step, "--ca-file" in failure.hint, server.requests) == (Step.TLS, True, [])


@pytest.mark.parametrize("means", ["ca file", "opt-out", "system store"])
async def test_a_private_authority_can_be_trusted(secure, connect, monkeypatch, means):
    server, ca_file = await secure()
    if means == "system store":
        monkeypatch.setenv("SSL_CERT_FILE", ca_file)
    settings = {"ca file": {"ca_file": ca_file}, "opt-out": {"verify_tls": False}}.get(means, {})
    assert (await connect(server.spec(**settings))).is_connected


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs the openssl command")
@pytest.mark.parametrize("means", ["ca file", "system store"])
async def test_an_authority_from_plain_openssl_is_trusted(serve, connect, monkeypatch, tmp_path, means):
    """It has no key usage, which Python demands from 3.13."""
    key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    (tmp_path / "names").write_text("subjectAltName=IP:127.0.0.1")
    for words in (
        f"req -x509 {key} -keyout ca.key -out ca.pem -subj /CN=authority",
        f"req {key} -keyout key.pem -out request.pem -subj /CN=server",
        "x509 -req -in request.pem -CA ca.pem -CAkey ca.key -set_serial 1 -extfile names -out cert.pem",
    ):
        subprocess.run(["openssl", *words.split()], cwd=tmp_path, check=True, capture_output=True)
    context, ca_file = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), str(tmp_path / "ca.pem")
    context.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    if means == "system store":
        monkeypatch.setenv("SSL_CERT_FILE", ca_file)
    server = await serve("http", tls=context)
    assert (await connect(server.spec(ca_file=ca_file if means == "ca file" else ""))).is_connected


async def test_a_certificate_for_another_name_is_refused_despite_the_ca_file(secure, failure_of):
    server, ca_file = await secure(FAR_HOST)
    failure = await failure_of(server.spec(ca_file=ca_file))
    assert (failure.step, failure.hint) == (Step.TLS, "Use a host name that the certificate lists.")


@pytest.mark.parametrize(
    ("name", "reason"), [("gone.pem", "No such file"), ("text.pem", "holds no certificate")]
)
async def test_an_unusable_ca_file_is_named(secure, failure_of, tmp_path, name, reason):
    (tmp_path / "text.pem").write_text("hello")
    failure = await failure_of((await secure())[0].spec(ca_file=str(tmp_path / name)))
    assert (name in failure.message, reason in failure.message) == (True, True)


@pytest.mark.parametrize("transport", ["", "sse"])
async def test_a_failed_connection_names_its_step(serve, failure_of, closed_port, transport):
    async def step(url):
        return (await failure_of(ServerSpec(url=url, transport=transport))).step

    server = await serve("http")
    assert await step(f"http://{FAR_HOST}/mcp") is Step.NAME_LOOKUP
    assert await step(f"http://127.0.0.1:{closed_port}/mcp") is Step.TCP
    server.intercept = lambda http: http.respond(500)
    assert await step(server.url) is Step.HTTP
    server.intercept = lambda http: http.respond(401)
    assert await step(server.url) is Step.AUTHORIZATION


@pytest.mark.parametrize("answer", [b"HTTP/1.1 400 Bad Request\r\n\r\n", b""])
async def test_https_to_a_plain_port_fails_at_tls(failure_of, answer):
    async def plain(reader, writer):
        await reader.read(2**16)
        writer.write(answer)
        writer.close()

    async with await asyncio.start_server(plain, "127.0.0.1", 0) as server:
        url = f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}/"
        assert (await failure_of(ServerSpec(url=url, verify_tls=False))).step is Step.TLS


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "all_proxy"])
async def test_proxy_variables_are_honoured_unless_no_proxy_exempts_the_host(
    serve, connect, failure_of, monkeypatch, variable
):
    proxy, spec = await serve("http"), ServerSpec(url=f"http://{FAR_HOST}:81/mcp")
    monkeypatch.setenv(variable, f"127.0.0.1:{proxy.port}")
    await connect(spec)
    assert {request.path for request in proxy.requests} == {spec.url}
    monkeypatch.setenv("NO_PROXY", "other.test, .invalid")
    assert (await failure_of(spec)).step is Step.NAME_LOOKUP


async def test_https_is_tunnelled_with_the_server_s_own_ca_file(secure, connect, monkeypatch):
    server, ca_file = await secure(FAR_HOST)
    targets = set()

    async def copy(reader, writer):
        try:
            while data := await reader.read(2**16):
                writer.write(data)
        except OSError:
            pass
        finally:
            writer.close()

    async def tunnel(reader, writer):
        targets.add((await reader.readuntil(b"\r\n\r\n")).split(b" HTTP")[0].decode())
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", server.port)
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))

    tunnels = []
    proxy = await asyncio.start_server(
        lambda *ends: tunnels.append(asyncio.create_task(tunnel(*ends))), "127.0.0.1", 0
    )
    async with proxy:
        monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{proxy.sockets[0].getsockname()[1]}")
        await (await connect(ServerSpec(url=f"https://{FAR_HOST}/mcp", ca_file=ca_file))).disconnect()
        await asyncio.gather(*tunnels)
    assert targets == {f"CONNECT {FAR_HOST}:443"}


async def test_loopback_bypasses_the_environment_s_proxy_but_not_the_server_s_own(
    serve, connect, monkeypatch
):
    server, proxy = await serve("http"), await serve("http")
    address = f"http://127.0.0.1:{proxy.port}"
    monkeypatch.setenv("HTTP_PROXY", address)
    await connect(server.spec())
    assert not proxy.requests
    await connect(server.spec(proxy=address))
    assert proxy.requests[0].path == server.url


@pytest.mark.parametrize(
    "proxy",
    [
        "ftp://127.0.0.1:{}",
        "http://127.0.0.1:99999",
        "http://",
        "http://[",
        "http://me:hunter2222@127.0.0.1:{}",
    ],
)
async def test_an_unusable_proxy_gives_a_plain_message(failure_of, closed_port, proxy):
    failure = await failure_of(ServerSpec(url=f"http://{FAR_HOST}/mcp", proxy=proxy.format(closed_port)))
    assert failure.step is Step.PROXY
    assert "hunter2222" not in str(failure)


async def test_a_token_is_not_sent_in_the_clear_unless_allowed(serve, connect, failure_of):
    proxy = await serve("http")
    settings = {
        "url": f"http://{FAR_HOST}/mcp",
        "proxy": f"127.0.0.1:{proxy.port}",
        "bearer_token": "secret-token",
    }
    assert (await failure_of(ServerSpec(**settings))).step is Step.AUTHORIZATION
    assert not proxy.requests
    assert (await connect(ServerSpec(**settings, allow_insecure_token=True))).is_connected


async def test_sign_in_requests_take_the_server_s_ca_file(secure, watch):
    server, ca_file = await secure()
    challenge = {"WWW-Authenticate": f'Bearer resource_metadata="{server.url}/metadata"'}
    server.intercept = lambda http: http.respond(401, headers=challenge)
    client = OAuthSettings(client_id="coco", client_secret="its-own-secret", client_credentials=True)
    with pytest.raises(Failure):
        await watch(server.spec(ca_file=ca_file, oauth=client)).connect()
    assert "/mcp/metadata" in [request.path for request in server.http("GET")]


async def test_connections_are_reused_and_those_of_a_past_burst_are_closed(monkeypatch):
    connected, burst = [], asyncio.Barrier(5)

    async def answer(reader, writer):
        connected.append(reader)
        await burst.wait()
        with closing(writer), suppress(EOFError):
            while await reader.readuntil(b"\r\n\r\n"):
                writer.write(b"HTTP/1.1 204 No Content\r\n\r\n")

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        async with make_client(ServerSpec(), Recorder(None)) as client:
            for _ in range(3):
                await asyncio.gather(*(client.get(url) for _ in range(5)))
            monkeypatch.setattr(connection_pool, "KEEP_ALIVE_SECONDS", -1)
            await client.get(url)
            await until(lambda: sum(reader.at_eof() for reader in connected) == 4)
        await until(lambda: all(reader.at_eof() for reader in connected))
    assert len(connected) == 5
