"""Loads a client certificate, and recognizes a server that demands or refuses one."""

import os
import re
import socket
import ssl
from typing import NoReturn

import httpx2

from coco_tui.client.failures import Failure, Step
from coco_tui.config.server_spec import ServerSpec

CERTIFICATE_HINT = "Give a client certificate that the server trusts, and its key (--cert FILE --key FILE)."
_ALERT_SECONDS = 1


def load_client_certificate(context: ssl.SSLContext, spec: ServerSpec) -> None:
    def refuse(reason: str, hint: str = "Name PEM files with --cert and --key.") -> NoReturn:
        raise Failure(
            Step.TLS, f"cannot use the client certificate {spec.cert_file}: {reason}", hint
        ) from None

    key = spec.key_file or spec.cert_file
    try:
        context.load_cert_chain(
            os.path.expanduser(spec.cert_file),
            os.path.expanduser(key),
            # Otherwise OpenSSL would ask on the terminal, under the screen.
            lambda: refuse(
                f"the key in {key} has a passphrase", "Write a copy without one: openssl pkey -in KEY."
            ),
        )
    except ssl.SSLError as error:
        if "MISMATCH" in (error.reason or "") or error.reason == "NO_CERTIFICATE_ASSIGNED":
            refuse(f"the key in {key} is not its key")
        refuse(f"it is no PEM certificate, or {key} holds no PEM key")
    except OSError as error:
        unreadable = key if os.access(os.path.expanduser(spec.cert_file), os.R_OK) else "it"
        refuse(f"{unreadable} cannot be read ({error.strerror})")


def certificate_failure(place: str, reason: str) -> Failure | None:
    """Return a Failure if `reason` is a TLS alert about the client's certificate."""
    if not re.search("alert (?:.*certificate|unknown ca|access denied)", reason):
        return None
    problem = "needs a client certificate" if "required" in reason else "refused the client certificate"
    return Failure(Step.TLS, f"{place} {problem}: {reason}", CERTIFICATE_HINT)


def read_alert(context: ssl.SSLContext, url: httpx2.URL) -> str:
    """Shake hands, send nothing, and return the alert that the server then sends, if any.

    In TLS 1.3 a server judges the certificate after the handshake. A client that is already sending its
    request then sees only a reset.
    """
    host = url.raw_host.decode()
    try:
        with (
            socket.create_connection((host, url.port or 443), _ALERT_SECONDS) as plain,
            context.wrap_socket(plain, server_hostname=host) as secure,
        ):
            secure.recv(1)
    except OSError as error:
        return (getattr(error, "reason", None) or "").replace("_", " ").lower()
    return ""
