"""Drives Coco's real Connection for the official conformance suite, which appends the server's URL."""

import asyncio
import os
import sys
import tempfile
from pathlib import Path

import httpx2

from coco_tui.client.calls import CALL_TOOL, GET_PROMPT, READ_RESOURCE, Call
from coco_tui.client.connection import ClientContext, Connection
from coco_tui.client.scripted_answers import ScriptedAnswers
from coco_tui.client.skills import listed_skills, read_skill
from coco_tui.config.oauth_settings import OAuthSettings
from coco_tui.config.server_spec import ServerSpec
from coco_tui.errors import CocoError
from coco_tui.protocol import revisions
from coco_tui.secrets.secret_store import SecretStore
from coco_tui.util.jsonvalue import loads

# The suite expects this very address, and never fetches it.
CLIENT_METADATA_URL = "https://conformance-test.local/client-metadata.json"
SAMPLES = {"string": "text", "number": 2, "integer": 2, "boolean": True}


class Person:
    """Opens the sign-in address, and pastes the address that it leads to."""

    async def obtain_redirect(self, page):
        if page.problem:
            raise CocoError(page.problem)
        async with httpx2.AsyncClient(trust_env=False) as browser:
            return (await browser.get(page.url)).headers["location"]


def oauth_settings(scenario, context, folder):
    def as_file(name):
        if name not in context:
            return ""
        (folder / name).write_text(context[name])
        return str(folder / name)

    return OAuthSettings(
        client_id=context.get("client_id", ""),
        client_secret=context.get("client_secret", ""),
        private_key_file=as_file("private_key_pem"),
        client_metadata_url=CLIENT_METADATA_URL if scenario == "auth/basic-cimd" else "",
        client_credentials=scenario.startswith("auth/client-credentials"),
        workload_token_file=as_file("valid_jwt"),
        idp_issuer=context.get("idp_issuer", ""),
        idp_client_id=context.get("idp_client_id", ""),
        id_token_file=as_file("idp_id_token"),
    )


def calls(scenario, context, lists):
    """What the scenario prescribes; otherwise, everything that the server lists, even what is malformed."""
    if "toolCalls" in context:
        return [Call(CALL_TOOL, each["name"], each["arguments"]) for each in context["toolCalls"]]
    tools = lists["tools"].items
    if scenario == "json-schema-2020-12-preservation":
        focal, echo = tools
        return [Call(CALL_TOOL, echo.key, {"schema": focal.definition["inputSchema"]})]
    return [
        *(Call(CALL_TOOL, tool.key, sample_arguments(tool.definition["inputSchema"])) for tool in tools),
        *(Call(READ_RESOURCE, resource.key) for resource in lists["resources"].items),
        *(Call(GET_PROMPT, prompt.key) for prompt in lists["prompts"].items),
    ]


def sample_arguments(schema):
    return {name: SAMPLES.get(schema["properties"][name].get("type")) for name in schema.get("required", ())}


async def drive(url, folder):
    scenario = os.environ["MCP_CONFORMANCE_SCENARIO"]
    context = loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    is_modern = revisions.is_modern(os.environ["MCP_CONFORMANCE_PROTOCOL_VERSION"])
    spec = ServerSpec(
        url=url, protocol="modern" if is_modern else "", oauth=oauth_settings(scenario, context, folder)
    )
    client_context = ClientContext(
        responder=ScriptedAnswers({"elicitation": {"action": "accept"}, "sampling": "a reply"}),
        secrets=SecretStore(folder / "secrets.json", use_keyring=False),
        sign_in=Person(),
    )
    connection = Connection(spec, client_context, sys.stdout.buffer.write)
    await connection.connect()
    try:
        await connection.load_lists()
        failures = [listing.failure for listing in connection.lists.values()]
        for call in calls(scenario, context, connection.lists):
            failures.append((await connection.run(call)).failure)
        if scenario != "sep-2640-client-no-prefetch":
            for skill in await listed_skills(connection):
                failures += [fault async for file in read_skill(connection, skill) for fault in file.faults]
    finally:
        await connection.disconnect()
    for failure in filter(None, failures):
        print(failure, file=sys.stderr)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        try:
            asyncio.run(drive(sys.argv[-1], Path(scratch)))
        except CocoError as error:
            sys.exit(str(error))
