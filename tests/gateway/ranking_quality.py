"""Scores a ranker on requests.jsonl: model-labelled requests for the tools in ../shared/cases/contracts.

The ranking was tuned on the part `tuning` alone. `held-out-1` was written with it, before the ranking;
`held-out-2` came later, and is worded further from the tools. The model that wrote these also wrote the
vocabulary. The two `everyday` parts were written from the tools alone, without sight of the ranking or of the
other parts; eight of their requests happen to be in those too.
"""

import json
from pathlib import Path

HARD = ("held-out-1", "held-out-2")
EVERYDAY = ("everyday-1", "everyday-2")


def real_tools(folder):
    return {
        f"{path.name.partition('-')[0]}__{tool['name']}": tool
        for path in sorted(folder.glob("*.json"))
        for tool in json.loads(path.read_text())["tools"]
    }


def share_in_top(ranker, count, *parts):
    cases = map(json.loads, Path(__file__).with_name("requests.jsonl").read_text().splitlines())
    hits = [
        not set(case["right"]).isdisjoint(ranker.rank(case["request"], count).names)
        for case in cases
        if case["part"] in parts
    ]
    return sum(hits) / len(hits)
