#!/usr/bin/env bash
# Redraws the pictures in docs/images from the real interface: `uv run docs/screenshots.sh`.
set -euo pipefail
images="$(cd "$(dirname "$0")" && pwd)/images"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$images"
cd "$scratch"

coco-mcp --cli screenshot --demo --size 110x26 --keys 'enter Oslo down 7 ctrl+r' --out "$images/call.svg"

# The server runs from a copy, and its traceback names files from there, so that it shows no folder of this machine.
cp -r "$images/../../mock_server/coco_mock" .
echo 'exec python -m coco_mock --demo 2> >(sed -u "s|$(pwd -P)/||" >&2)' > weather.sh
coco-mcp --cli screenshot 'stdio:bash weather.sh' --size 110x30 --select get_watch \
    --keys 'enter W-1 ctrl+r ctrl+l' --out "$images/debug.svg"

server='stdio:sh -c "python -m coco_mock --schema $(cat version)"'
echo v1 > version
coco-mcp --cli --db coco.db servers add weather "$server"
coco-mcp --cli --db coco.db screenshot server:weather --keys 'enter Oslo down 9 ctrl+r' --out before.svg
echo v2 > version
coco-mcp --cli --db coco.db screenshot server:weather --size 110x26 --keys b --out "$images/changes.svg"
chmod 644 "$images"/*.svg
