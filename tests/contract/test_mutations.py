"""Random edits to random schemas, judged by stock jsonschema on random values."""

import copy
from random import Random

import pytest
from jsonschema.validators import validator_for

from coco_tui.schema.refs import subschemas
from tests.contract.generators import extension, mutation, value
from tests.contract.support import examples, schema_diff

CLOSERS = ("additionalProperties", "unevaluatedProperties")


def mentions(data, names):
    if isinstance(data, dict):
        return not names.isdisjoint(data) or mentions(list(data.values()), names)
    return isinstance(data, list) and any(mentions(item, names) for item in data)


def admitting(schema, names):
    """The schema, with these names allowed wherever it allows no other properties."""
    opened = copy.deepcopy(schema)
    for _, node in list(subschemas(opened)):
        if isinstance(node, dict) and any(node.get(keyword) in (False, {"not": {}}) for keyword in CLOSERS):
            node["properties"] = dict.fromkeys(names, True) | node.get("properties", {})
    return validator_for(opened)(opened)


def check(seed, make=mutation):
    """Fails on a false example, a false "compatible" or a false "cosmetic"; returns both diffs."""
    random = Random(seed)
    before, after = make(random)
    old, new = (validator_for(schema)(schema) for schema in (before, after))
    samples = [{"x": value(random)} for _ in range(120)]
    results = [schema_diff(before, after, side) for side in ("inputSchema", "outputSchema")]
    # One side's examples are the sharpest test of the other side's verdict.
    samples += [example for result in results for example in examples(result)]
    verdicts = [(sample, old.is_valid(sample), new.is_valid(sample)) for sample in samples]
    lost = [sample for sample, was, now in verdicts if was and not now]
    gained = [sample for sample, was, now in verdicts if now and not was]
    added = {change.path[-1] for change in results[0].changes if "property added" in change.summary}
    # A result is excused only if the added names are all that the old schema has against it.
    tolerant = admitting(before, added)
    harmed = [
        [sample for sample in lost if not mentions(sample["x"], added)],
        [sample for sample in gained if not (mentions(sample["x"], added) and tolerant.is_valid(sample))],
    ]
    for result, proofs, harm in zip(results, (lost, gained), harmed, strict=True):
        assert all(example in proofs for example in examples(result)), (seed, before, after)
        assert result.severity == "breaking" or not harm, (seed, before, after, harm[0])
        assert result.severity in ("breaking", "compatible") or not lost + gained, (seed, before, after)
    return results


@pytest.mark.parametrize("batch", range(4))
def test_no_mutation_gets_a_false_verdict_or_example_and_nearly_all_are_decided(batch):
    results = [result for seed in range(batch * 75, batch * 75 + 75) for result in check(seed)]
    assert {"breaking", "compatible", "cosmetic"} <= {result.severity for result in results}
    assert sum(any(change.unproven for change in result.changes) for result in results) <= 2


def test_a_property_added_to_a_closed_object_excuses_nothing_else():
    outputs = [check(seed, extension)[1] for seed in range(120)]
    assert {"breaking", "compatible"} <= {result.severity for result in outputs}
