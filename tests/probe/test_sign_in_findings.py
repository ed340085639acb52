import time

import jwt
import pytest

from coco_tui.client.probe.report import Stage
from tests.oauth.support import coco
from tests.probe.test_probe import troubles, walk
from tests.support.mock import mock_http


async def test_dpop_and_pushed_requests_are_named_and_work(profile):
    with mock_http("--oauth", *(f"--oauth-feature={name}" for name in ("dpop", "par", "device"))) as url:
        steps = await walk(profile, url, login=True)
    assert not troubles(steps)
    assert "requires DPoP" in steps[Stage.RESOURCE].finding
    for words in ("in a pushed request", "bound by DPoP (ES256)", "(--device)"):
        assert words in steps[Stage.PROVIDER].finding
    assert steps[Stage.TOKEN].finding.endswith("refresh works")


@pytest.mark.parametrize(
    ("resource", "provider", "words"),
    [
        ({"dpop_bound_access_tokens_required": True}, {}, "does not advertise DPoP"),
        ({"bearer_methods_supported": ["query"]}, {}, "only in the query"),
        ({}, {"grant_types_supported": ["client_credentials"]}, "--client-credentials"),
        ({}, {"response_types_supported": ["token"]}, "response type"),
        ({}, {"require_signed_request_object": True}, "signed request objects"),
        ({}, {"require_pushed_authorization_requests": True}, "names no endpoint"),
        ({}, {"token_endpoint_auth_methods_supported": ["tls_client_auth"]}, "--cert"),
        ({}, {"code_challenge_methods_supported": []}, "--assume-pkce"),
    ],
)
async def test_a_provider_that_coco_cannot_use_is_not_called_usable(profile, site, resource, provider, words):
    site.resource |= resource
    site.provider |= provider
    step = (await walk(profile, site.url))[Stage.PROVIDER]
    assert step.verdict == "failed"
    assert words in step.finding + step.advice


@pytest.mark.parametrize("is_given", [True, False])
@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"aud": ["api://other"]}, "its audience is api://other"),
        ({"iss": "https://other.example"}, "its issuer is https://other.example"),
        ({"exp": 1000}, "it expired"),
        ({}, "look right"),
    ],
)
async def test_a_refused_token_is_explained_by_its_claims(profile, site, is_given, change, words):
    claims = {"iss": site.origin, "aud": site.url, "exp": int(time.time()) + 600} | change
    token = jwt.encode(claims, "k" * 32)
    site.routes["/token"] = lambda _: (200, {}, {"access_token": token})
    steps = await walk(profile, site.url, login=True, bearer_token=token if is_given else "")
    step = steps[Stage.TOKEN]
    assert (step.verdict, step.to_json()["claims"]) == ("failed", claims)
    assert words in step.finding + step.advice
    assert step.finding.count(";") == len(change)
    assert not any(part in repr(steps) for part in token.split(".")[1:])


def test_the_command_prints_the_claims(site, monkeypatch):
    monkeypatch.setenv("TOKEN", jwt.encode({"sub": "a\x1b[2J", "exp": 86400}, "k" * 32))
    shown = coco("probe", site.url, "--login", "--bearer-env", "TOKEN").stdout
    assert "claim: exp: 86400 (1970-01-02 00:00:00 UTC)" in shown
    assert "\x1b" not in shown
