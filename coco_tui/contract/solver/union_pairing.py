"""Matches the branches of an old union with those of a new one."""

from coco_tui.contract.solver.merged_schema import MergedSchema
from coco_tui.contract.solver.rules import RuleFactory


def pair_branches(
    factory: RuleFactory, before: list[MergedSchema], after: list[MergedSchema]
) -> dict[int, int]:
    """Map the index of each old branch that has a counterpart to the index of that one."""
    free: dict[object, list[int]] = {}
    for index, branch in enumerate(after):
        free.setdefault(branch.rule, []).append(index)
    pairs = {index: free[old.rule].pop(0) for index, old in enumerate(before) if free.get(old.rule)}
    unpaired = {index for indexes in free.values() for index in indexes}
    candidates = [
        (-similarity, abs(old - new), old, new)
        for old in range(len(before))
        if old not in pairs
        for new in unpaired
        if (similarity := _similarity(factory, before[old], after[new]))
    ]
    for _, _, old, new in sorted(candidates):
        if old not in pairs and new in unpaired:
            pairs[old] = new
            unpaired.remove(new)
    return pairs


def _similarity(factory: RuleFactory, old: MergedSchema, new: MergedSchema) -> float:
    factory.spend()
    shared = [kind for kind in factory.kinds(old.rule) if kind in factory.kinds(new.rule)]
    if old.declared or new.declared:
        shared = [kind for kind in shared if kind == "object"]
    if all(
        factory.are_disjoint(factory.narrow(old.rule, kind), factory.narrow(new.rule, kind))
        for kind in shared
    ):
        return 0
    if old.declared and new.declared:
        return 2 * len(old.declared & new.declared) / len(old.declared | new.declared)
    equal = sum(old.values(keyword) == new.values(keyword) for keyword in old.parts_with)
    return (1 + equal) / (1 + len(old.parts_with | new.parts_with))
