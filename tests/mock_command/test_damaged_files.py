"""The mock refuses a damaged file, or else answers every request from it with a result or an error."""

import asyncio
from contextlib import closing, suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from coco_tui.errors import CocoError
from coco_tui.mock.faults import Faults
from coco_tui.mock.reading import read_recording
from coco_tui.mock.service import MockService
from coco_tui.protocol.primitives import PRIMITIVES
from coco_tui.serving.request import ClientRequest, RpcError
from coco_tui.util.jsonvalue import dumps
from tests.capture.test_odd_logs import LOGS
from tests.collections.test_file_schema import FULL
from tests.contract.test_damaged_snapshots import SOUND
from tests.support.strategies import damaged_json

FILES = LOGS | (damaged_json(SOUND) | damaged_json(FULL)).map(lambda text: text.encode(errors="replace"))


async def answer_everything(recording, revision):
    with closing(MockService(recording, Faults(print), print)) as service:
        requests = [(each.list_method, {}) for each in PRIMITIVES.values()]
        for kind, entries in service.entries.items():
            primitive = PRIMITIVES[kind]
            for key in entries:
                for arguments in ({}, {"region": "eu"}, {"a": "a", "d": 1}):
                    requests.append((primitive.use_method, {"name": key, "uri": key, "arguments": arguments}))
        for method, params in requests:
            with suppress(RpcError):
                result = await service.answer(method, ClientRequest(1, params, revision, {}, 1, dumps, None))
                dumps(result).encode()


@settings(max_examples=200)
@given(FILES, st.sampled_from(["2024-11-05", "2025-11-25", "2026-07-28"]))
def test_a_damaged_file_is_refused_or_served(tmp_path_factory, data, revision):
    (path := tmp_path_factory.getbasetemp() / "mocked").write_bytes(data)
    try:
        recording = read_recording(path)
    except CocoError:
        return
    asyncio.run(answer_everything(recording, revision))
