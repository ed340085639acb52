"""Runs Coco and writes each pause of its event loop, in seconds, to the file that $HOLDS names."""

import asyncio
import os
import time

from coco_tui.__main__ import main

BEAT = 0.01
run = asyncio.run


async def beat(file):
    while True:
        wall, busy = time.perf_counter(), time.process_time()
        await asyncio.sleep(BEAT)
        # A pause in which Coco did not run at all is the machine's.
        held = min(time.perf_counter() - wall - BEAT, time.process_time() - busy)
        if held > BEAT:
            print(held, file=file, flush=True)


async def watched(work):
    with open(os.environ["HOLDS"], "a") as file:
        heart = asyncio.create_task(beat(file))
        try:
            return await work
        finally:
            heart.cancel()


asyncio.run = lambda work: run(watched(work))
main()
