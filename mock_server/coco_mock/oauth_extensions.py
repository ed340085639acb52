"""Adds the device flow, DPoP, pushed requests and JWT grants to the authorization server."""

import secrets
import time
from collections.abc import Mapping
from dataclasses import replace

import jwt
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from coco_mock.dpop import ALGORITHMS, ProofChecker
from coco_mock.oauth import NO_STORE, READ, AuthorizationServer, Grant, OAuthError, read_form
from coco_mock.options import Feature, Options
from coco_mock.state import Json

# Signs every JWT here, and stands for the key of a platform that the server trusts.
JWT_KEY = "coco-mock-jwt-key-of-at-least-32-bytes"
_DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code"
_JWT_GRANT = "urn:ietf:params:oauth:grant-type:jwt-bearer"
_EXCHANGE_GRANT = "urn:ietf:params:oauth:grant-type:token-exchange"
_ID_JAG = "urn:ietf:params:oauth:token-type:id-jag"


class ExtendedAuthorizationServer(AuthorizationServer):
    """Has the features that the options name. For JWT grants, it is its own identity provider."""

    def __init__(self, origin: str, path: str, options: Options) -> None:
        super().__init__(origin, path, options)
        self._features = options.features
        self._token_proofs, self._resource_proofs = ProofChecker(), ProofChecker()
        self._pushed: dict[str, Mapping[str, str]] = {}
        self._devices: dict[str, tuple[str, Grant]] = {}
        self._approvals: dict[str, bool] = {}

    def routes(self) -> list[Route]:
        return [
            *super().routes(),
            Route("/device_authorization", self._authorize_device, methods=["POST"]),
            Route("/device", self._approve_device),
            Route("/par", self._push, methods=["POST"]),
        ]

    def _resource_document(self) -> Json:
        document = super()._resource_document()
        if Feature.DPOP in self._features:
            document |= {
                "dpop_bound_access_tokens_required": True,
                "dpop_signing_alg_values_supported": ALGORITHMS,
            }
        return document

    def _server_document(self) -> Json:
        document = super()._server_document()
        if Feature.DEVICE in self._features:
            document["device_authorization_endpoint"] = f"{self._origin}/device_authorization"
            document["grant_types_supported"].append(_DEVICE_GRANT)
        if Feature.DPOP in self._features:
            document["dpop_signing_alg_values_supported"] = ALGORITHMS
        if Feature.PAR in self._features:
            document["pushed_authorization_request_endpoint"] = f"{self._origin}/par"
            document["require_pushed_authorization_requests"] = True
        if Feature.JWT_GRANTS in self._features:
            document["grant_types_supported"] += [_JWT_GRANT, _EXCHANGE_GRANT]
            document["authorization_grant_profiles_supported"] = [
                "urn:ietf:params:oauth:grant-profile:id-jag"
            ]
        return document

    async def guard(self, request: Request, message: Json) -> Response | None:
        if Feature.DPOP not in self._features:
            return await super().guard(request, message)
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        token = token if scheme == "DPoP" else ""
        refusal = self._check_access(token, message)
        try:
            if (
                not refusal
                and self._resource_proofs.thumbprint(request, token) != self._access_tokens[token].key
            ):
                raise OAuthError("invalid_token", "The token is bound to another key.")
        except OAuthError as error:
            refusal = self._challenge(401, error=error.fields["error"])
        if refusal:
            challenge = refusal.headers["WWW-Authenticate"].replace("Bearer", "DPoP", 1)
            refusal.headers.update({"WWW-Authenticate": challenge, **self._resource_proofs.headers})
        return refusal

    async def _push(self, request: Request) -> Response:
        form = await read_form(request)
        try:
            self._authenticate(request, form)
            self._check_request(form)
        except OAuthError as error:
            return error.response()
        reference = f"urn:ietf:params:oauth:request_uri:{secrets.token_hex(8)}"
        self._pushed[reference] = form
        return JSONResponse({"request_uri": reference, "expires_in": 60}, 201, NO_STORE)

    def _authorization_params(self, request: Request) -> Mapping[str, str]:
        if Feature.PAR not in self._features:
            return request.query_params
        if (params := self._pushed.pop(request.query_params.get("request_uri", ""), None)) is None:
            raise OAuthError("invalid_request", "Pushed authorization requests are required.")
        return params

    async def _authorize_device(self, request: Request) -> Response:
        form = await read_form(request)
        try:
            client_id = self._authenticate(request, form)
            self._check_request(form)
            if _DEVICE_GRANT not in (self._client(client_id).grant_types or [_DEVICE_GRANT]):
                raise OAuthError("unauthorized_client", f"This client did not register {_DEVICE_GRANT}.")
        except OAuthError as error:
            return error.response()
        device_code, user_code = f"device-{secrets.token_hex(16)}", secrets.token_hex(4).upper()
        self._devices[device_code] = user_code, Grant(client_id, form.get("scope") or READ)
        page = f"{self._origin}/device"
        codes = {"device_code": device_code, "user_code": user_code, "expires_in": 600, "interval": 0.2}
        pages = {"verification_uri": page, "verification_uri_complete": f"{page}?user_code={user_code}"}
        return JSONResponse(codes | pages, headers=NO_STORE)

    async def _approve_device(self, request: Request) -> Response:
        if user_code := request.query_params.get("user_code"):
            self._approvals[user_code] = "deny" not in request.query_params
        return PlainTextResponse("Done." if user_code else "Add ?user_code=CODE to this address.")

    async def _token(self, request: Request) -> Response:
        response = await super()._token(request)
        if Feature.DPOP in self._features:
            response.headers.update(self._token_proofs.headers)
        return response

    def _issue_tokens(self, request: Request, form: Mapping[str, str]) -> Json:
        if form.get("grant_type") == _EXCHANGE_GRANT and Feature.JWT_GRANTS in self._features:
            return self._exchange(self._authenticate(request, form), form)
        key = self._token_proofs.thumbprint(request) if Feature.DPOP in self._features else ""
        is_workload = form.get("grant_type") == _JWT_GRANT and not (
            "client_id" in form or "authorization" in request.headers
        )
        client_id = "" if is_workload else self._authenticate(request, form)
        self._check_request(form)
        grant, renewable = self._redeem(client_id, form)
        if grant.key not in ("", key):
            raise OAuthError("invalid_grant", "The grant is bound to another key.")
        tokens = self._tokens_for(replace(grant, key=key), renewable)
        if "openid" in grant.scope.split():
            tokens["id_token"] = self._sign({"aud": client_id})
        return tokens | {"token_type": "DPoP"} if key else tokens

    def _redeem(self, client_id: str, form: Mapping[str, str]) -> tuple[Grant, bool]:
        if form.get("grant_type") == _JWT_GRANT and Feature.JWT_GRANTS in self._features:
            if _verified(form.get("assertion", ""), self._origin).get("client_id", client_id) != client_id:
                raise OAuthError("invalid_grant", "The assertion is for another client.")
            return Grant(client_id, form.get("scope", READ)), False
        if form.get("grant_type") != _DEVICE_GRANT:
            return super()._redeem(client_id, form)
        user_code, grant = self._devices.get(form.get("device_code", ""), ("", None))
        if grant is None or grant.client_id != client_id:
            raise OAuthError("invalid_grant", "The device code is unknown or already used.")
        if user_code not in self._approvals:
            raise OAuthError("authorization_pending", "Nobody has entered the code yet.")
        del self._devices[form["device_code"]]
        if not self._approvals[user_code]:
            raise OAuthError("access_denied", "The user refused.")
        return grant, True

    def _exchange(self, client_id: str, form: Mapping[str, str]) -> Json:
        _verified(form.get("subject_token", ""), client_id)
        if (form.get("requested_token_type"), form.get("resource")) != (_ID_JAG, self._resource):
            raise OAuthError("invalid_target", "Ask for an ID-JAG, and name the resource.")
        grant = self._sign({"aud": form.get("audience"), "client_id": "coco-client"})
        return {"access_token": grant, "issued_token_type": _ID_JAG, "token_type": "N_A"}

    def _sign(self, claims: Json) -> str:
        usual = {"iss": self._origin, "sub": "user", "jti": secrets.token_hex(8)}
        return jwt.encode(usual | {"exp": int(time.time()) + self._lifetime} | claims, JWT_KEY, "HS256")


def _verified(token: str, audience: str) -> Json:
    try:
        return jwt.decode(token, JWT_KEY, ["HS256"], audience=audience)
    except jwt.PyJWTError as error:
        raise OAuthError("invalid_grant", f"The JWT is refused: {error}") from None
