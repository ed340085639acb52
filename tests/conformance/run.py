"""Runs the official suite's client scenarios. Start it through .ci/conformance, which isolates it.

Usage: run.py SUITE_FOLDER RESULTS_FOLDER [PART_OF_A_SCENARIO_NAME]
"""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CLIENT = Path(__file__).with_name("client.py")
SCENARIO_COUNT = 48
# An extension belongs to no revision, so it runs in both eras.
EXTENSION_REVISIONS = ["2025-11-25", "2026-07-28"]
REFUSALS = {
    f"sep-2640-client-verify-{part}": f"skill-{part}-mismatch" for part in ("digest", "size", "frontmatter")
}


def scenarios(suite):
    """Every client scenario that the suite lists, at each revision that it supports."""
    command = ["node", suite / "dist" / "index.js", "list", "--client"]
    listed = re.findall(r"(?m)^ +- (\S+) \[(.+)\]$", subprocess.check_output(command, text=True))
    if len(listed) != SCENARIO_COUNT:
        sys.exit(f"The suite lists {len(listed)} client scenarios, not {SCENARIO_COUNT}.")
    return [
        (name, revision)
        for name, revisions in listed
        for revision in (EXTENSION_REVISIONS if revisions == "extension" else revisions.split(","))
    ]


def problems(suite, results, name, revision):
    """The suite's own verdict is not enough: a client that does nothing passes some scenarios."""
    folder = results / f"{revision}-{name.replace('/', '-')}"
    shutil.rmtree(folder, ignore_errors=True)
    command = ["node", suite / "dist" / "index.js", "client", "--scenario", name, "--timeout", "120000"]
    command += ["--command", shlex.join([sys.executable, str(CLIENT)]), "--output-dir", folder]
    # Without --force, the suite skips an extension at any named revision.
    command += ["--spec-version", revision, "--force"]
    run = subprocess.run(command, capture_output=True, text=True)
    checks = [check for file in folder.rglob("checks.json") for check in json.loads(file.read_text())]
    said = "".join(file.read_text() for file in folder.rglob("stderr.txt"))
    found = [
        f"{check['status']} {check['id']}: {check.get('errorMessage') or check['description']}"
        for check in checks
        if check["status"] in ("FAILURE", "WARNING")
    ]
    if not any(check["status"] == "SUCCESS" for check in checks):
        found.append("no check succeeded")
    # A client that read SKILL.md and then merely stopped would pass these.
    if name in REFUSALS and REFUSALS[name] not in said:
        found.append(f"the client did not report {REFUSALS[name]}")
    if "Traceback" in said:
        found.append("the client crashed")
    if run.returncode:
        found.append(f"the suite exited with {run.returncode}")
    return [*found, said or run.stderr[-1000:], f"see {folder}"] if found else []


def main(suite, results, wanted=""):
    if [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))]:
        sys.exit(
            "The suite's mocks listen on every interface. Run .ci/conformance, which leaves only loopback."
        )
    chosen = [each for each in scenarios(Path(suite)) if wanted in each[0]]
    passed = 0
    with ThreadPoolExecutor(min(os.cpu_count(), 4)) as pool:
        outcomes = pool.map(lambda each: problems(Path(suite), Path(results), *each), chosen)
        for (name, revision), found in zip(chosen, outcomes, strict=True):
            print(f"{'FAILED' if found else 'passed'} {revision:10} {name}", *found, sep="\n    ", flush=True)
            passed += not found
    print(f"{passed} of {len(chosen)} scenarios passed")
    return 0 if chosen and passed == len(chosen) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
