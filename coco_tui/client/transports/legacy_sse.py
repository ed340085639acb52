"""The HTTP+SSE transport of 2024-11-05, which posts to an announced URL and reads replies from one stream."""

import asyncio
import time
from collections.abc import Mapping

import httpx2

from coco_tui.client.failures import Failure, Step
from coco_tui.client.transports.http_base import HttpTransport, as_failure
from coco_tui.client.transports.http_endpoint import EVENT_STREAM, content_type, http_failure, read_body
from coco_tui.client.transports.network import same_origin
from coco_tui.client.transports.sse_parser import SseParser
from coco_tui.config.secret_detection import mask_url
from coco_tui.util.jsonvalue import Json


class SseTransport(HttpTransport):
    kind = "sse"
    _post_url: httpx2.URL | None = None
    _stream_folder = ""

    async def open(self) -> None:
        self._opened = asyncio.Event()
        self._failure: Failure | None = None
        self._start(self._read_stream(), []).add_done_callback(lambda _: self._opened.set())
        await self._opened.wait()
        if self._post_url is None:
            raise self._failure or Failure(Step.HTTP, "the event stream could not be opened")

    async def _read_stream(self) -> None:
        parser = SseParser()
        try:
            async with self._endpoint.request("GET", {"Accept": EVENT_STREAM}) as response:
                if not response.is_success:
                    raise http_failure(response, await read_body(response))
                if content_type(response) != EVENT_STREAM:
                    raise http_failure(response, await read_body(response), " with no event stream")
                async for chunk in response.aiter_bytes():
                    arrived = time.time_ns()
                    for event in parser.feed(chunk):
                        self._deliver(event, arrived)
                        if event.name == "endpoint":
                            self._adopt_endpoint(response.url, event.data.decode(errors="replace").strip())
            for event in parser.finish():
                self._deliver(event, time.time_ns())
            missing = "" if self._post_url else " before it named an endpoint"
            raise Failure(Step.DISCONNECT, f"the server closed the event stream{missing}")
        except Exception as error:
            self._failure = as_failure(error)
            self._link.on_connection_lost(self._failure)

    def _adopt_endpoint(self, base: httpx2.URL, reference: str) -> None:
        try:
            url = base.join(reference)
        except (httpx2.InvalidURL, ValueError) as error:
            raise Failure(Step.HTTP, f"the server named an endpoint that is no URL: {error}") from None
        if not same_origin(url, self._endpoint.url):
            message = f"the server named an endpoint of another origin, {mask_url(str(url))}"
            raise Failure(Step.HTTP, message, "Coco sends nothing there. Have the server name a path.")
        self._stream_folder = base.path.rstrip("/").rpartition("/")[0]
        self._post_url = url.copy_with(userinfo=self._endpoint.url.userinfo)
        self._opened.set()

    async def _post(self, raw: bytes, awaited: list[Json], headers: Mapping[str, str]) -> None:
        all_headers = {"Content-Type": "application/json", **self._version_header(), **headers}
        async with self._endpoint.request("POST", all_headers, raw, self._post_url) as response:
            body = await read_body(response)
            if response.status_code in (404, 405):
                failure = self._missing_endpoint(response, body)
                # It outranks whatever JSON-RPC error the body holds.
                for request_id in awaited:
                    self._link.fail(request_id, failure)
                self._read_error_response(response, body, awaited)
                raise failure
            if not response.is_success:
                raise self._read_error_response(response, body, awaited)

    def _missing_endpoint(self, response: httpx2.Response, body: bytes) -> Failure:
        """Explain a 404 or 405 from the announced endpoint.

        The user's URL is right, since its stream opened.
        """
        path, folder = response.url.path, self._stream_folder
        if self.revision:
            hint = "The server may have dropped the session. Reconnect."
        elif not path.startswith(f"{folder}/"):
            hint = f"If a proxy adds the prefix {folder}, the server must announce {folder}{path}."
        else:
            hint = "The server must announce the path at which it takes messages."
        endpoint = mask_url(str(response.url.copy_with(userinfo=b"")))
        refused = http_failure(
            response, body, f" at {endpoint}, the endpoint that its event stream announced"
        )
        return Failure(Step.HTTP, refused.message, hint, refused.evidence)
