"""Scores a ranker on requests.jsonl: model-labelled requests for the tools in ../shared/cases/contracts.

The requests were written before the ranking. Tune on the part `tuning`, and never on `held-out`.
"""

import json
from pathlib import Path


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
