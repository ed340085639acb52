"""The `probe` command, which finds the step at which connecting fails."""

from contextlib import aclosing
from textwrap import indent

import click

from coco_tui.api import connections
from coco_tui.cli import options, server_options
from coco_tui.cli.command import command
from coco_tui.cli.invocation import FAILURE, FINE, Invocation
from coco_tui.cli.login import prepare_login, save_oauth_settings, wait_option
from coco_tui.cli.reporting import show, show_progress
from coco_tui.cli.sign_in import PastedSignIn
from coco_tui.client.connection import Connection
from coco_tui.client.probe import runner as debugger
from coco_tui.client.probe.report import ProbeStep, Stage, Verdict
from coco_tui.client.probe.token_claims import claim_lines
from coco_tui.config.secret_detection import masked
from coco_tui.reports.model import Report
from coco_tui.util.text import clip, sanitize

_SHOWN_LENGTH = 4000


@command(
    options.formats("text", "json"),
    server_options.LIVE,
    examples=["probe https://example.com/mcp", "probe server:billing --login --verbose"],
)
@options.HTTP_SOURCE
@click.option("--login", is_flag=True, help="Also register, sign in, and try the token and its refresh.")
@click.option(
    "-v", "--verbose", is_flag=True, help="Show every request and reply whole, not only a failure's."
)
@wait_option
def probe(invocation: Invocation, source: str, login: bool, verbose: bool, wait: float) -> int:
    """Find the step at which connecting or signing in fails.

    SOURCE is an http(s):// URL or server:NAME. The steps are name lookup, TCP, TLS, transport and
    era, the 401 challenge, resource metadata, authorization server metadata, registration and token.
    Secrets are masked. The exit code is 2 if a step fails.

    Without --login, no credentials are sent and nothing is registered. With it, a given token is
    tried; or else you sign in as with `login`, whose help says how to do that over SSH. A JWT's
    claims are shown, but never the token.
    """
    if login:
        connection = prepare_login(invocation, source, PastedSignIn(invocation.console, wait))
    else:
        connection = connections.prepare(invocation, source, record=False, attach=False)
    steps = invocation.run(_walk(invocation, connection, login, verbose))
    failed = next((step for step in steps if step.verdict is Verdict.FAILED), None)
    data = {"url": masked(connection.spec).url, "ok": not failed, "steps": [step.to_json() for step in steps]}
    show(invocation, Report(lambda: data, tuple))
    if failed:
        invocation.console.error(f"the step that failed is {failed.stage}")
        return FAILURE
    if login and any(step.stage is Stage.REGISTRATION and step.verdict is Verdict.PASSED for step in steps):
        if status := invocation.run(connection.account.sign_in_status()):
            invocation.status("Stored", f"the credentials in {status.location}")
        save_oauth_settings(connection)
    elif not login and any(
        step.stage is Stage.PROVIDER and step.verdict is not Verdict.SKIPPED for step in steps
    ):
        invocation.status("Stopped", "before signing in; to go on, add --login")
    return FINE


async def _walk(
    invocation: Invocation, connection: Connection, login: bool, verbose: bool
) -> list[ProbeStep]:
    steps = []
    async with aclosing(
        debugger.probe(connection.effective_spec(), connection.client_context, login=login)
    ) as walk:
        async for step in walk:
            steps.append(step)
            show_progress(invocation, _lines(step, verbose))
    return steps


def _lines(step: ProbeStep, verbose: bool) -> list[str]:
    lines = [sanitize(f"{step.verdict.mark} {step.verdict:8}{step.stage}: {step.finding}")]
    for exchange in step.exchanges:
        if verbose or step.verdict is Verdict.FAILED:
            for arrow, text in (("→", exchange.request_text), ("←", exchange.reply_text)):
                shown = text if verbose else clip(text, _SHOWN_LENGTH)
                lines.append(f"          {arrow} {indent(shown, ' ' * 12).lstrip()}")
        else:
            lines.append(f"          {sanitize(exchange.headline)}")
    lines += [f"   claim: {sanitize(line)}" for line in claim_lines(step.claims)]
    if step.advice:
        lines.append(f"  change: {sanitize(step.advice)}")
    return "\n".join(lines).replace("\r\n", "\n").expandtabs(4).removesuffix("\n").split("\n")
