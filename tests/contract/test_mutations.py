"""Random edits to random schemas, judged by stock jsonschema on random values."""

from random import Random

import pytest
from jsonschema.validators import validator_for

from tests.contract.generators import document, mutate, value
from tests.contract.support import examples, schema_diff


def mentions(data, names):
    if isinstance(data, dict):
        return not names.isdisjoint(data) or mentions(list(data.values()), names)
    return isinstance(data, list) and any(mentions(item, names) for item in data)


def check(seed):
    """Fails on a false example, a false "compatible" or a false "cosmetic"; returns both diffs."""
    random = Random(seed)
    before = document(random)
    after = mutate(random, before)
    old, new = (validator_for(schema)(schema) for schema in (before, after))
    samples = [{"x": value(random)} for _ in range(120)]
    results = [schema_diff(before, after, side) for side in ("inputSchema", "outputSchema")]
    # One side's examples are the sharpest test of the other side's verdict.
    samples += [example for result in results for example in examples(result)]
    verdicts = [(sample, old.is_valid(sample), new.is_valid(sample)) for sample in samples]
    lost = [sample for sample, was, now in verdicts if was and not now]
    gained = [sample for sample, was, now in verdicts if now and not was]
    added = {change.path[-1] for change in results[0].changes if "property added" in change.summary}
    harmed = [[sample for sample in lost if not mentions(sample["x"], added)], gained]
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
