"""Runs commands without blocking the event loop, on which a scripted server runs."""

import asyncio
from asyncio.subprocess import DEVNULL, PIPE
from contextlib import asynccontextmanager, suppress
from subprocess import CompletedProcess

from tests.capture.commands import COCO


def tool(name, **properties):
    return {"name": name, "inputSchema": {"type": "object", "properties": properties}}


@asynccontextmanager
async def started(*words):
    process = await asyncio.create_subprocess_exec(
        *COCO, *map(str, words), stdin=DEVNULL, stdout=PIPE, stderr=PIPE
    )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


async def finished(process):
    out, errors = await process.communicate()
    assert b"Traceback" not in errors
    return CompletedProcess((), process.returncode, out.decode(), errors.decode())


async def coco(*words):
    async with started(*words) as process:
        return await finished(process)
