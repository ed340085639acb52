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
from coco_tui.contract.solver.logic import ALWAYS, NEVER, Rule, RuleFactory, UndecidedError
from coco_tui.contract.solver.merged_schema import MergedSchema
from coco_tui.contract.solver.schema_pairs import SchemaPair
from coco_tui.contract.solver.search import Solver
from coco_tui.contract.solver.unchanged_properties import without_settled_properties
from coco_tui.contract.values import ABSENT, compare, same
from coco_tui.util.jsonvalue import Json, JsonError, JsonObject, JsonPath, dumps, loads


def schema_changes(path: JsonPath, before: Json, after: Json) -> list[Change]:
    """`path` ends in "inputSchema" or "outputSchema", which gives the direction."""
    if same(before, after):
        return []
    side = str(path[-1])
    try:
        old, new, needed = without_settled_properties(before, after)
        changes, others = _changes(side, dumps(old), dumps(new)), {}
        if any(change.severity != "cosmetic" for change in changes):
            others = {name: _sample(_bare(schema, before)) for name, schema in needed.items()}
            # If one of them has no value, the edits may be to a schema that nothing meets.
            if any(isinstance(value, NoValue) for value in others.values()):
                changes, others = _changes(side, dumps(before), dumps(after)), {}
    except (UndecidedError, RecursionError, JsonError):
        return [_unread_change(path, before, after)]
    judge = ExampleChecker(before, after) if side == "inputSchema" else ExampleChecker(after, before)

    def in_full(change: Change) -> Change:
        shown, witness = (change.before, change.after), change.confirm and change.confirm()
        if not change.path and ABSENT not in shown:
            shown = before, after
        elif change.path == ("required",) and needed:
            shown = before["required"], after["required"]
        if others and isinstance(witness, dict):
            witness = others | witness
        confirm = change.confirm and partial(judge.confirmed, witness)
        return replace(change, path=(*path, *change.path), before=shown[0], after=shown[1], confirm=confirm)

    return list(map(in_full, changes))


def _bare(schema: Json, root: JsonObject) -> str:
    """Only what validates, which many properties have in common."""
    if isinstance(schema, dict):
        schema = {key: value for key, value in schema.items() if key in VALIDATING or key == "nullable"}
    return dumps({"$schema": root.get("$schema"), "allOf": [schema]})


@lru_cache(maxsize=256)
def _sample(text: str) -> Json:
    """A value that meets the schema, or an `NoValue`."""
    logic, schema = RuleFactory(), loads(text)
    return Solver(logic).decide(Compiler(logic, schema).rule(schema))


# Generated servers repeat one schema, and so one change, across many tools.
@lru_cache(maxsize=32)
def _changes(side: str, before: str, after: str) -> list[Change]:
    """Their examples are not confirmed yet."""
    old, new = loads(before), loads(after)
    comparison = _Comparison(side == "inputSchema", old, new)
    is_closed = 'Properties":false' in before or 'Properties":{"not":{}}' in before
    if side != "inputSchema" and is_closed and (admitted := comparison.additions()):
        comparison = _Comparison(False, old, new, admitted)
    return comparison.changes()


def _unread_change(path: JsonPath, before: Json, after: Json) -> Change:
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


class _Comparison:
    def __init__(self, is_input: bool, before: Json, after: Json, admitted: Admitted | None = None) -> None:
        self._is_input, self._before, self._after = is_input, before, after
        self._logic = logic = RuleFactory()
        self._solver = Solver(logic)
        self._root = SchemaPair(
            MergedSchema(Compiler(logic, before, admitted), [before]),
            MergedSchema(Compiler(logic, after), [after]),
        )
        self._walk = EditFinder(logic, self._root, is_input=is_input)
        self._edits = self._walk.edits()

    def additions(self) -> Admitted:
        """The properties that only the new schema declares, by each part of the old one that lacks them."""
        added: Admitted = {}
        for edit in self._edits:
            if edit.at_least == "compatible" and edit.path[0] == "properties":
                for part in edit.place.before.parts:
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
        changes = [self._judge(edit) for edit in self._edits]
        severities = {change.severity for change in changes}
        if "breaking" not in severities:
            # Edits can break together, or backwards: widening one `oneOf` branch makes it overlap another.
            self._solver.renew_steps()
            witness = self._witness(whole, harmful=True)
            if witness is not NoValue.NONE:
                return self._blame(whole, witness, changes)
            if "compatible" not in severities and self._witness(whole, harmful=False) is not NoValue.NONE:
                whole.summary = "schema accepts more" if self._is_input else "schema allows less"
                whole.name = "schema-widened" if self._is_input else "schema-narrowed"
                changes.append(self._change(whole, "compatible", NoValue.NONE))
        return changes or [self._change(whole, "cosmetic", NoValue.NONE)]

    def _blame(self, whole: Edit, witness: Json, changes: list[Change]) -> list[Change]:
        suspects = [
            index for index, edit in enumerate(self._edits) if (edit.lost, edit.gained) != (NEVER, NEVER)
        ]
        if len(suspects) == 1:
            changes[suspects[0]] = self._change(self._edits[suspects[0]], "breaking", witness)
            return changes
        whole.summary = "schema as a whole " + ("may accept less" if self._is_input else "may allow more")
        whole.name = "schema-narrowed" if self._is_input else "schema-widened"
        return [*changes, self._change(whole, "breaking", witness)]

    def _judge(self, edit: Edit) -> Change:
        witness = self._witness(edit, harmful=True)
        if witness is not NoValue.NONE or edit.at_least == "breaking":
            return self._change(edit, "breaking", witness)
        matters = edit.at_least == "compatible" or self._witness(edit, harmful=False) is not NoValue.NONE
        return self._change(edit, "compatible" if matters else "cosmetic", witness)

    def _change(self, edit: Edit, severity: Severity, witness: Json) -> Change:
        if severity == "cosmetic":
            severity = edit.at_least
        idle = severity == "cosmetic" and edit.path and (edit.lost, edit.gained) != (NEVER, NEVER)
        return Change(
            severity,
            (*edit.place.path, *edit.path),
            edit.summary + (", to no effect of its own" if idle else ""),
            edit.before,
            edit.after,
            edit.agent_follows,
            rule=edit.name,
            needs_proof=severity == "breaking" and edit.at_least != "breaking",
            confirm=None if isinstance(witness, NoValue) else lambda: witness,
        )

    def _witness(self, edit: Edit, *, harmful: bool) -> Json:
        """A whole value that only one side accepts, on account of this edit."""
        logic, losing = self._logic, harmful == self._is_input
        rule = edit.lost if losing else edit.gained
        if (
            harmful
            and losing
            and any(edit.path == ("properties", name) for name in edit.place.newly_declared)
        ):
            # Settles an added optional property on the spot.
            rule = logic.all(rule, logic.negate(logic.holding(str(edit.path[1]))))
        place: SchemaPair | None = edit.place
        while place and rule is not NEVER:
            accepting, refusing = (place.before, place.after) if losing else (place.after, place.before)
            rule = logic.all(rule, accepting.rule, logic.negate(refusing.rule))
            if place is edit.place and place.parent and self._solver.decide(rule) is NoValue.NONE:
                return NoValue.NONE
            rule = place.step(rule) if place.step else rule
            place = place.parent
        if not self._is_input:
            return self._solver.decide(rule)
        usual = logic.negate(self._sends_undeclared) if harmful else ALWAYS
        return self._solver.decide(logic.kind("object"), rule, usual)

    @cached_property
    def _sends_undeclared(self) -> Rule:
        """Holds for arguments with a property that only the new schema declares."""
        logic, places = self._logic, self._walk.places
        users: dict[SchemaPair, list[SchemaPair]] = {}
        for place in places:
            for _, inner in [*place.inner, *place.branches]:
                if inner:
                    users.setdefault(inner, []).append(place)
        rules: dict[SchemaPair | None, Rule] = {}
        pending = [place for place in places if place.newly_declared]
        for place in pending:
            if place not in rules:
                rules[place] = logic.rule("ref", place)
                pending += users.get(place, ())
        for place in dict.fromkeys(pending):
            ways = [logic.holding(name) for name in place.newly_declared]
            ways += [step(rules[inner]) for step, inner in place.inner if inner in rules]
            if any(inner in rules for _, inner in place.branches):
                # Under every old branch that takes it, or else some caller was right to send it.
                excused = [
                    logic.any(logic.negate(old), rules.get(inner, NEVER)) for old, inner in place.branches
                ]
                ways.append(logic.all(logic.any(*(old for old, _ in place.branches)), *excused))
            rules[place].target = logic.any(*ways)
        return rules.get(self._root, NEVER)
