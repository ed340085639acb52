"""Grades the edits to a tool's schema. The edits explain; the solver alone decides.

Two conventions stand beside the plain comparison of accepted values. Callers are taken not to send a
property that the old schema never mentioned, and to ignore one that they receive, so declaring one is
compatible unless they must send it. They are taken to rely on each declared property, so removing one is
breaking. Neither holds for a free-form object in the arguments, whose callers choose the names.
"""

from dataclasses import replace
from functools import cached_property, lru_cache, partial

from coco_tui.contract.changes import Change, Severity
from coco_tui.contract.solver.atoms import NoValue
from coco_tui.contract.solver.compiler import VALIDATING, Admitted, Compiler
from coco_tui.contract.solver.edit_messages import descriptions
from coco_tui.contract.solver.edits import Edit, EditFinder
from coco_tui.contract.solver.examples import ExampleChecker
from coco_tui.contract.solver.merged_schema import MergedSchema
from coco_tui.contract.solver.rules import ALWAYS, NEVER, Rule, RuleFactory, UndecidedError
from coco_tui.contract.solver.schema_pairs import SchemaPair
from coco_tui.contract.solver.search import Solver
from coco_tui.contract.solver.unchanged_properties import without_unchanged_properties
from coco_tui.contract.values import ABSENT, compare, same
from coco_tui.util.jsonvalue import Json, JsonError, JsonObject, JsonPath, dumps, loads


def schema_changes(path: JsonPath, before: Json, after: Json) -> list[Change]:
    """Return the graded changes to a schema. `path` ends in "inputSchema" or "outputSchema"."""
    if same(before, after):
        return []
    side = str(path[-1])
    try:
        old, new, needed = without_unchanged_properties(before, after)
        changes, others = _changes(side, dumps(old), dumps(new)), {}
        if any(change.severity != "cosmetic" for change in changes):
            others = {name: _sample(_validating_part(schema, before)) for name, schema in needed.items()}
            # If one of them has no value, the edits may be to a schema that nothing meets.
            if any(isinstance(value, NoValue) for value in others.values()):
                changes, others = _changes(side, dumps(before), dumps(after)), {}
    except (UndecidedError, RecursionError, JsonError):
        return [_undecided_change(path, before, after)]
    checker = ExampleChecker(before, after) if side == "inputSchema" else ExampleChecker(after, before)

    def with_full_schemas(change: Change) -> Change:
        shown, witness = (change.before, change.after), change.confirm and change.confirm()
        if not change.path and ABSENT not in shown:
            shown = before, after
        elif change.path == ("required",) and needed:
            shown = before["required"], after["required"]
        if others and isinstance(witness, dict):
            witness = others | witness
        confirm = change.confirm and partial(checker.confirmed, witness)
        return replace(change, path=(*path, *change.path), before=shown[0], after=shown[1], confirm=confirm)

    return list(map(with_full_schemas, changes))


def _validating_part(schema: Json, root: JsonObject) -> str:
    """Return the schema's validating keywords as JSON text, which many properties have in common."""
    if isinstance(schema, dict):
        schema = {key: value for key, value in schema.items() if key in VALIDATING or key == "nullable"}
    return dumps({"$schema": root.get("$schema"), "allOf": [schema]})


@lru_cache(maxsize=256)
def _sample(text: str) -> Json:
    """Return a value that meets the schema, or a `NoValue`."""
    factory, schema = RuleFactory(), loads(text)
    return Solver(factory).decide(Compiler(factory, schema).rule(schema))


# Generated servers repeat one schema, and so one change, across many tools.
@lru_cache(maxsize=32)
def _changes(side: str, before: str, after: str) -> list[Change]:
    """Return the changes between two schemas in JSON text. Their examples are not confirmed yet."""
    old, new = loads(before), loads(after)
    comparison = _SchemaComparison(side == "inputSchema", old, new)
    is_closed = 'Properties":false' in before or 'Properties":{"not":{}}' in before
    if side != "inputSchema" and is_closed and (admitted := comparison.additions()):
        comparison = _SchemaComparison(False, old, new, admitted)
    return comparison.changes()


def _undecided_change(path: JsonPath, before: Json, after: Json) -> Change:
    differences, truncated = compare(before, after)
    reworded = [
        each.path[-1:] == ("description",)
        and all(isinstance(text, str) or text is ABSENT for text in each[1:])
        and {"const", "enum"}.isdisjoint(each.path)
        for each in differences
    ]
    if all(reworded) and not truncated:
        return Change(
            "cosmetic",
            path,
            "descriptions changed",
            before,
            after,
            agent_follows=True,
            rule="description-changed",
        )
    summary = "schema changed, and is too large or too deep to compare"
    return Change(
        "breaking", path, summary, before, after, any(reworded), needs_proof=True, rule="schema-too-large"
    )


class _SchemaComparison:
    """Grades each edit by looking for a witness: a value that only one of the two schemas accepts."""

    def __init__(self, is_input: bool, before: Json, after: Json, admitted: Admitted | None = None) -> None:
        self._is_input, self._before, self._after = is_input, before, after
        self._factory = factory = RuleFactory()
        self._solver = Solver(factory)
        self._root = SchemaPair(
            MergedSchema(Compiler(factory, before, admitted), [before]),
            MergedSchema(Compiler(factory, after), [after]),
        )
        self._finder = EditFinder(factory, self._root, is_input=is_input)
        self._edits = self._finder.edits()

    def additions(self) -> Admitted:
        """Return the properties that only the new schema declares, by each old part that lacks them."""
        added: Admitted = {}
        for edit in self._edits:
            if edit.at_least == "compatible" and edit.path[0] == "properties":
                for part in edit.pair.before.parts:
                    added.setdefault(part, []).append(str(edit.path[1]))
        return added

    def changes(self) -> list[Change]:
        before, after = self._before, self._after
        whole = Edit(
            self._root, (), "schema respelled", before, after, ALWAYS, ALWAYS, name="schema-respelled"
        )
        if not self._edits:
            whole.agent_follows = descriptions("not", before) != descriptions("not", after)
        if self._root.before.rule is self._root.after.rule:
            return [self._change(edit, "cosmetic", NoValue.NONE) for edit in self._edits or [whole]]
        changes = [self._grade(edit) for edit in self._edits]
        severities = {change.severity for change in changes}
        if "breaking" not in severities:
            # Edits can break together, or backwards: widening one `oneOf` branch makes it overlap another.
            self._solver.renew_steps()
            witness = self._witness(whole, harmful=True)
            if witness is not NoValue.NONE:
                return self._attribute(whole, witness, changes)
            if "compatible" not in severities and self._witness(whole, harmful=False) is not NoValue.NONE:
                whole.summary = "schema accepts more" if self._is_input else "schema allows less"
                whole.name = "schema-widened" if self._is_input else "schema-narrowed"
                changes.append(self._change(whole, "compatible", NoValue.NONE))
        return changes or [self._change(whole, "cosmetic", NoValue.NONE)]

    def _attribute(self, whole: Edit, witness: Json, changes: list[Change]) -> list[Change]:
        candidates = [
            index for index, edit in enumerate(self._edits) if (edit.lost, edit.gained) != (NEVER, NEVER)
        ]
        if len(candidates) == 1:
            changes[candidates[0]] = self._change(self._edits[candidates[0]], "breaking", witness)
            return changes
        whole.summary = "schema as a whole " + ("may accept less" if self._is_input else "may allow more")
        whole.name = "schema-narrowed" if self._is_input else "schema-widened"
        return [*changes, self._change(whole, "breaking", witness)]

    def _grade(self, edit: Edit) -> Change:
        witness = self._witness(edit, harmful=True)
        if witness is not NoValue.NONE or edit.at_least == "breaking":
            return self._change(edit, "breaking", witness)
        matters = edit.at_least == "compatible" or self._witness(edit, harmful=False) is not NoValue.NONE
        return self._change(edit, "compatible" if matters else "cosmetic", witness)

    def _change(self, edit: Edit, severity: Severity, witness: Json) -> Change:
        if severity == "cosmetic":
            severity = edit.at_least
        has_no_effect = severity == "cosmetic" and edit.path and (edit.lost, edit.gained) != (NEVER, NEVER)
        return Change(
            severity,
            (*edit.pair.path, *edit.path),
            edit.summary + (", to no effect of its own" if has_no_effect else ""),
            edit.before,
            edit.after,
            edit.agent_follows,
            rule=edit.name,
            needs_proof=severity == "breaking" and edit.at_least != "breaking",
            confirm=None if isinstance(witness, NoValue) else lambda: witness,
        )

    def _witness(self, edit: Edit, *, harmful: bool) -> Json:
        """Return a whole value that only one side accepts on account of this edit, or a `NoValue`."""
        factory, losing = self._factory, harmful == self._is_input
        rule = edit.lost if losing else edit.gained
        if harmful and losing and any(edit.path == ("properties", name) for name in edit.pair.newly_declared):
            # Settles an added optional property on the spot.
            rule = factory.all(rule, factory.negate(factory.has_member(str(edit.path[1]))))
        pair: SchemaPair | None = edit.pair
        while pair and rule is not NEVER:
            accepting, refusing = (pair.before, pair.after) if losing else (pair.after, pair.before)
            rule = factory.all(rule, accepting.rule, factory.negate(refusing.rule))
            if pair is edit.pair and pair.parent and self._solver.decide(rule) is NoValue.NONE:
                return NoValue.NONE
            rule = pair.step(rule) if pair.step else rule
            pair = pair.parent
        if not self._is_input:
            return self._solver.decide(rule)
        usual = factory.negate(self._sends_undeclared) if harmful else ALWAYS
        return self._solver.decide(factory.kind("object"), rule, usual)

    @cached_property
    def _sends_undeclared(self) -> Rule:
        """Return a rule for arguments with a property that only the new schema declares."""
        factory, pairs = self._factory, self._finder.pairs
        users: dict[SchemaPair, list[SchemaPair]] = {}
        for pair in pairs:
            for _, inner in [*pair.inner, *pair.branches]:
                if inner:
                    users.setdefault(inner, []).append(pair)
        rules: dict[SchemaPair | None, Rule] = {}
        pending = [pair for pair in pairs if pair.newly_declared]
        for pair in pending:
            if pair not in rules:
                rules[pair] = factory.rule("ref", pair)
                pending += users.get(pair, ())
        for pair in dict.fromkeys(pending):
            ways = [factory.has_member(name) for name in pair.newly_declared]
            ways += [step(rules[inner]) for step, inner in pair.inner if inner in rules]
            if any(inner in rules for _, inner in pair.branches):
                # Under every old branch that takes it, or else some caller was right to send it.
                excused = [
                    factory.any(factory.negate(old), rules.get(inner, NEVER)) for old, inner in pair.branches
                ]
                ways.append(factory.all(factory.any(*(old for old, _ in pair.branches)), *excused))
            rules[pair].target = factory.any(*ways)
        return rules.get(self._root, NEVER)
