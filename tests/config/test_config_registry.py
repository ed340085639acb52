"""The MCP registry's server.json."""

import json

import pytest

from coco_tui.client.placeholders import UnresolvedPlaceholders, expand
from coco_tui.config.importers.reading import read_text
from coco_tui.secrets.masking import Masker

NPM = {"registryType": "npm", "identifier": "demo-mcp", "version": "1.0.0", "transport": {"type": "stdio"}}
REMOTE = {"type": "streamable-http", "url": "https://demo.example/mcp"}


def server_json(**members):
    return {"name": "org.example/demo", "repository": {"url": "https://code.example/demo"}, **members}


def read(**members):
    return read_text(json.dumps(server_json(**members)))


def used(findings, **inputs):
    [candidate] = findings.candidates
    return expand(candidate.spec, {f"input:{name}": value for name, value in inputs.items()}, Masker())


def missing(findings):
    with pytest.raises(UnresolvedPlaceholders) as caught:
        used(findings)
    return [(each.variable, each.is_secret) for each in caught.value.missing]


@pytest.mark.parametrize(
    "wrap", [dict, lambda one: {"server": one}, lambda one: {"servers": [{"server": one}]}]
)
def test_each_package_and_remote_becomes_a_server(wrap):
    document = server_json(
        packages=[NPM], remotes=[REMOTE, {"type": "sse", "url": "https://demo.example/sse"}]
    )
    findings = read_text(json.dumps(wrap(document)))
    assert [(each.name, each.address, each.spec.transport) for each in findings.candidates] == [
        ("demo", "npx -y demo-mcp@1.0.0", ""),
        ("demo-remote", "https://demo.example/mcp", "http"),
        ("demo-remote-2", "https://demo.example/sse", "sse"),
    ]


@pytest.mark.parametrize(
    ("package", "line"),
    [
        ({"registryBaseUrl": "https://npm.example"}, "npx -y --registry https://npm.example demo-mcp@1.0.0"),
        ({"runtimeArguments": [{"type": "positional", "value": "-y"}]}, "npx -y demo-mcp@1.0.0"),
        ({"registryType": "pypi"}, "uvx demo-mcp@1.0.0"),
        ({"registryType": "nuget"}, "dnx demo-mcp@1.0.0 --yes --"),
        ({"registryType": "oci", "identifier": "r.example/a:2"}, "docker run -i --rm r.example/a:2"),
        (
            {
                "registryType": "oci",
                "registryBaseUrl": "https://r.example",
                "environmentVariables": [{"name": "A"}],
            },
            "docker run -i --rm -e A r.example/demo-mcp:1.0.0",
        ),
    ],
)
def test_each_kind_of_package_has_its_runner(package, line):
    assert used(read(packages=[NPM | package])).address == line


def test_arguments_are_fixed_asked_for_or_left_out():
    arguments = [
        {"type": "positional", "value": "serve {literal}"},
        {"type": "named", "name": "--stdio"},
        {"type": "named", "name": "--host", "default": "localhost"},
        {"type": "named", "name": "--port", "format": "number"},
        {
            "type": "named",
            "name": "--mount",
            "value": "src={from}",
            "variables": {"from": {"isRequired": True}},
        },
        {"type": "positional", "value_hint": "pin", "is_required": True, "is_secret": True},
    ]
    findings = read(packages=[NPM | {"packageArguments": arguments}])
    assert missing(findings) == [("COCO_INPUT_FROM", False), ("COCO_INPUT_PIN", True)]
    words = used(findings, pin="7", **{"from": "/a b"}).command[3:]
    assert words == ("serve {literal}", "--stdio", "--host", "localhost", "--mount", "src=/a b", "7")
    assert findings.candidates[0].notes == ("the optional argument --port is left out",)


def test_required_variables_are_asked_for_and_optional_ones_are_sent_only_with_a_value():
    variables = [
        {"name": "PIN", "isRequired": True, "isSecret": True},
        {"name": "LEVEL", "default": "info"},
        {"name": "EXTRA", "isSecret": True},
    ]
    findings = read(packages=[NPM | {"environmentVariables": variables}])
    assert missing(findings) == [("COCO_INPUT_PIN", True)]
    assert used(findings, PIN="7").env == {"PIN": "7", "LEVEL": "info"}
    assert used(findings, PIN="7", EXTRA="e", LEVEL="debug").env == {
        "PIN": "7",
        "LEVEL": "debug",
        "EXTRA": "e",
    }


def test_no_variable_of_a_remote_is_sent_unfilled():
    remote = REMOTE | {
        "url": "https://{tenant}.example/{region}/mcp",
        "variables": {"tenant": {"isRequired": True}, "region": {"default": "eu"}},
        "headers": [{"name": "Authorization", "value": "Bearer {pin}", "isSecret": True}, {"name": "X-Team"}],
    }
    findings = read(remotes=[remote])
    assert missing(findings) == [("COCO_INPUT_TENANT", False), ("COCO_INPUT_PIN", True)]
    spec = used(findings, tenant="acme", pin="7")
    assert (spec.url, spec.bearer_token, spec.headers) == ("https://acme.example/eu/mcp", "7", {})


@pytest.mark.parametrize(
    ("package", "words"),
    [
        ({"registryType": "mcpb"}, "another kind"),
        ({"transport": REMOTE}, "serves HTTP"),
        ({"identifier": "-c"}, "identifier"),
    ],
)
def test_a_package_that_cannot_be_started_is_reported_while_the_rest_import(package, words):
    findings = read(packages=[NPM | package], remotes=[REMOTE])
    [problem] = findings.problems
    assert words in problem.reason
    assert [each.name for each in findings.candidates] == ["demo"]
