"""Run the server."""

import asyncio
import sys
import time
from contextlib import suppress

from coco_mock.options import Fault, parse_options

SLOW_START_SECONDS = 3


def main() -> None:
    options = parse_options()
    if Fault.EXIT_AT_START in options.faults:
        print("weather: cannot start: WEATHER_API_KEY is not set", file=sys.stderr)
        sys.exit(3)
    if Fault.SLOW_START in options.faults:
        time.sleep(SLOW_START_SECONDS)
    if Fault.STDERR_FLOOD in options.faults:
        sys.stderr.writelines(f"debug: loading station {number}\n" for number in range(20_000))
        print("x" * 2_000_000, end="", file=sys.stderr, flush=True)

    # The SDK takes a second to import, which a usage error should not wait for.
    if options.transport == "stdio":
        from coco_mock.stdio import serve
    else:
        from coco_mock.http_server import serve
    with suppress(KeyboardInterrupt):
        asyncio.run(serve(options))


if __name__ == "__main__":
    main()
