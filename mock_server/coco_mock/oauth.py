"""An OAuth 2.1 authorization server that approves everyone at once, and the guard of its resource."""

import base64
import hashlib
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from urllib.parse import parse_qsl, unquote_plus, urlsplit

from starlette.datastructures import URL
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from coco_mock.guards import bearer_token, challenge
from coco_mock.options import Fault, Options
from coco_mock.state import Json
from coco_mock.tools.runtime import reset_station

READ, ADMIN = "weather:read", "weather:admin"
SCOPES = [READ, ADMIN, "offline_access"]
ELSEWHERE = "https://elsewhere.example"
NO_STORE = {"Cache-Control": "no-store"}


class OAuthError(Exception):
    def __init__(self, code: str, description: str) -> None:
        self.fields = {"error": code, "error_description": description}

    def response(self) -> Response:
        return JSONResponse(self.fields, 401 if self.fields["error"] == "invalid_client" else 400, NO_STORE)


@dataclass(frozen=True)
class Client:
    secret: str | None = None
    redirect_uris: list[str] = field(default_factory=list)
    grant_types: list[str] = field(default_factory=list)

    def accepts(self, redirect_uri: str) -> bool:
        """A client that listed no addresses may use any on loopback, where ports never count (RFC 8252)."""
        given = urlsplit(redirect_uri)
        if given.scheme != "http" or given.hostname not in ("127.0.0.1", "localhost", "::1"):
            return redirect_uri in self.redirect_uris
        listed = [(uri.hostname, uri.path) for uri in map(urlsplit, self.redirect_uris)]
        return not listed or (given.hostname, given.path) in listed


@dataclass(frozen=True)
class Grant:
    """What an authorization code or a token allows."""

    client_id: str
    scope: str
    redirect_uri: str = ""
    code_challenge: str = ""
    expires: float = 0
    # The thumbprint of the DPoP key to which it is bound.
    key: str = ""


class AuthorizationServer:
    def __init__(self, origin: str, path: str, options: Options) -> None:
        self._origin = origin
        self._resource = origin + path
        self._metadata_path = f"/.well-known/oauth-protected-resource{path}"
        self._faults = options.faults
        self._lifetime = options.token_lifetime
        self._clients = {"coco-client": Client("coco-secret"), "coco-public": Client()}
        self._codes: dict[str, Grant] = {}
        self._access_tokens: dict[str, Grant] = {}
        self._refresh_tokens: dict[str, Grant] = {}

    def routes(self) -> list[Route]:
        document = (
            "openid-configuration" if Fault.OPENID_ONLY in self._faults else "oauth-authorization-server"
        )
        routes = [
            Route(f"/.well-known/{document}", self._server_metadata),
            Route("/authorize", self._authorize),
            Route("/token", self._token, methods=["POST"]),
        ]
        if Fault.NO_RESOURCE_METADATA not in self._faults:
            routes.append(Route(self._metadata_path, self._resource_metadata))
        if Fault.NO_REGISTRATION not in self._faults:
            routes.append(Route("/register", self._register, methods=["POST"]))
        return routes

    async def guard(self, request: Request, message: Json) -> Response | None:
        return self._check_access(bearer_token(request), message)

    def _challenge(self, status: int, **parameters: str) -> Response:
        hints = {"scope": READ}
        if not {Fault.BARE_CHALLENGE, Fault.NO_RESOURCE_METADATA}.intersection(self._faults):
            hints["resource_metadata"] = self._origin + self._metadata_path
        error = {"error": parameters["error"]} if "error" in parameters else {}
        return challenge(status, **error | hints | parameters)

    def _check_access(self, token: str, message: Json) -> Response | None:
        if not token:
            return self._challenge(401)
        grant = self._access_tokens.get(token)
        if grant is None or grant.expires <= time.monotonic():
            return self._challenge(401, error="invalid_token")
        is_reset = (
            message.get("method") == "tools/call"
            and message.get("params", {}).get("name") == reset_station.name
        )
        needed = [READ, ADMIN] if is_reset else [READ]
        if not set(needed) <= set(grant.scope.split()):
            return self._challenge(403, error="insufficient_scope", scope=" ".join(needed))
        return None

    async def _resource_metadata(self, _request: Request) -> Response:
        return JSONResponse(self._resource_document())

    def _resource_document(self) -> Json:
        resource = f"{ELSEWHERE}/mcp" if Fault.WRONG_RESOURCE in self._faults else self._resource
        return {"resource": resource, "authorization_servers": [self._origin], "scopes_supported": [READ]}

    async def _server_metadata(self, _request: Request) -> Response:
        return JSONResponse(self._server_document())

    def _server_document(self) -> Json:
        metadata: Json = {
            "issuer": ELSEWHERE if Fault.ISSUER_MISMATCH in self._faults else self._origin,
            "authorization_endpoint": f"{self._origin}/authorize",
            "token_endpoint": f"{self._origin}/token",
            "scopes_supported": SCOPES,
            "response_types_supported": ["code"],
            "grant_types_supported": ["authorization_code", "refresh_token", "client_credentials"],
            "token_endpoint_auth_methods_supported": ["none", "client_secret_basic", "client_secret_post"],
            "authorization_response_iss_parameter_supported": True,
        }
        if Fault.NO_PKCE not in self._faults:
            metadata["code_challenge_methods_supported"] = ["S256"]
        if Fault.NO_REGISTRATION not in self._faults:
            metadata["registration_endpoint"] = f"{self._origin}/register"
            metadata["client_id_metadata_document_supported"] = True
        return metadata

    async def _register(self, request: Request) -> Response:
        try:
            metadata = {"token_endpoint_auth_method": "client_secret_basic", **await request.json()}
            redirect_uris = list(metadata["redirect_uris"])
        except (ValueError, TypeError, KeyError):
            return OAuthError("invalid_client_metadata", "Send a JSON object with redirect_uris.").response()
        metadata["client_id"] = f"client-{secrets.token_hex(8)}"
        if metadata["token_endpoint_auth_method"] != "none":
            metadata |= {"client_secret": f"secret-{secrets.token_hex(16)}", "client_secret_expires_at": 0}
        self._clients[metadata["client_id"]] = Client(
            metadata.get("client_secret"), redirect_uris, metadata.get("grant_types", [])
        )
        return JSONResponse(metadata, 201, NO_STORE)

    def _client(self, client_id: str) -> Client:
        if client_id.startswith("https://") and Fault.NO_REGISTRATION not in self._faults:
            return Client()
        if client_id not in self._clients:
            raise OAuthError("invalid_client", "Unknown client.")
        return self._clients[client_id]

    def _check_request(self, params: Mapping[str, str]) -> None:
        if params.get("resource", self._resource) != self._resource:
            raise OAuthError("invalid_target", f"The only resource here is {self._resource}.")
        if unknown := set(params.get("scope", "").split()) - {*SCOPES, "openid"}:
            raise OAuthError("invalid_scope", f"Unknown scope: {' '.join(sorted(unknown))}.")

    def _authorization_params(self, request: Request) -> Mapping[str, str]:
        return request.query_params

    async def _authorize(self, request: Request) -> Response:
        try:
            params = self._authorization_params(request)
            redirect_uri = params.get("redirect_uri", "")
            if not self._client(params.get("client_id", "")).accepts(redirect_uri):
                raise OAuthError("invalid_request", "This redirect_uri is not registered.")
        except OAuthError as error:
            return JSONResponse(error.fields, 400)
        try:
            reply = {"code": self._issue_code(params)}
        except OAuthError as error:
            reply = error.fields
        if "state" in params:
            reply["state"] = params["state"]
        reply["iss"] = ELSEWHERE if Fault.WRONG_ISS in self._faults else self._origin
        return RedirectResponse(URL(redirect_uri).include_query_params(**reply), 302)

    def _issue_code(self, params: Mapping[str, str]) -> str:
        self._check_request(params)
        if params.get("response_type") != "code":
            raise OAuthError("unsupported_response_type", "Use response_type=code.")
        code_challenge = ""
        if Fault.NO_PKCE not in self._faults:
            code_challenge = params.get("code_challenge", "")
            if not code_challenge or params.get("code_challenge_method") != "S256":
                raise OAuthError("invalid_request", "PKCE with S256 is required.")
        grant = Grant(
            params["client_id"],
            params.get("scope") or READ,
            params["redirect_uri"],
            code_challenge,
            key=params.get("dpop_jkt", ""),
        )
        return _store(self._codes, "code", grant)

    async def _token(self, request: Request) -> Response:
        try:
            if Fault.TOKEN_ERROR in self._faults:
                raise OAuthError("invalid_grant", "The token endpoint refuses every grant.")
            return JSONResponse(self._issue_tokens(request, await read_form(request)), headers=NO_STORE)
        except OAuthError as error:
            return error.response()

    def _issue_tokens(self, request: Request, form: Mapping[str, str]) -> Json:
        client_id = self._authenticate(request, form)
        self._check_request(form)
        return self._tokens_for(*self._redeem(client_id, form))

    def _tokens_for(self, grant: Grant, renewable: bool) -> Json:
        access = _store(
            self._access_tokens, "access", replace(grant, expires=time.monotonic() + self._lifetime)
        )
        tokens = {
            "access_token": access,
            "token_type": "Bearer",
            "expires_in": self._lifetime,
            "scope": grant.scope,
        }
        if renewable:
            tokens["refresh_token"] = _store(self._refresh_tokens, "refresh", grant)
        return tokens

    def _authenticate(self, request: Request, form: Mapping[str, str]) -> str:
        client_id, secret = form.get("client_id", ""), form.get("client_secret")
        scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "basic":
            try:
                client_id, secret = map(unquote_plus, base64.b64decode(encoded).decode().split(":", 1))
            except ValueError:
                raise OAuthError("invalid_client", "Malformed Basic credentials.") from None
        if self._client(client_id).secret != (secret or None):
            raise OAuthError("invalid_client", "Wrong client secret.")
        return client_id

    def _redeem(self, client_id: str, form: Mapping[str, str]) -> tuple[Grant, bool]:
        """Return the grant that the form proves, and whether a refresh token goes with it."""
        match form.get("grant_type"):
            case "authorization_code":
                grant = _owned(self._codes.pop(form.get("code", ""), None), client_id)
                if form.get("redirect_uri", grant.redirect_uri) != grant.redirect_uri:
                    raise OAuthError("invalid_grant", "The redirect_uri differs from the one authorized.")
                digest = hashlib.sha256(form.get("code_verifier", "").encode()).digest()
                if grant.code_challenge not in ("", base64.urlsafe_b64encode(digest).decode().rstrip("=")):
                    raise OAuthError("invalid_grant", "The code_verifier does not match.")
                return grant, True
            case "refresh_token":
                if Fault.NO_RESOURCE_ON_REFRESH in self._faults and "resource" in form:
                    raise OAuthError("invalid_request", "The resource parameter is not allowed on refresh.")
                grant = _owned(self._refresh_tokens.get(form.get("refresh_token", "")), client_id)
                if rotates := Fault.NO_NEW_REFRESH_TOKEN not in self._faults:
                    del self._refresh_tokens[form["refresh_token"]]
                return grant, rotates
            case "client_credentials":
                if self._client(client_id).secret is None:
                    raise OAuthError("unauthorized_client", "This grant needs a client with a secret.")
                return Grant(client_id, form.get("scope", READ)), False
        raise OAuthError("unsupported_grant_type", "Unknown grant_type.")


async def read_form(request: Request) -> dict[str, str]:
    return dict(parse_qsl((await request.body()).decode(errors="replace")))


def _store(grants: dict[str, Grant], kind: str, grant: Grant) -> str:
    token = f"{kind}-{secrets.token_hex(16)}"
    grants[token] = grant
    return token


def _owned(grant: Grant | None, client_id: str) -> Grant:
    if grant is None or grant.client_id != client_id:
        raise OAuthError("invalid_grant", "The code or refresh token is unknown or already used.")
    return grant
