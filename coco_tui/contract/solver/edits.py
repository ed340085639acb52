"""Walks an old and a new schema side by side and lists the edits, without judging them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from coco_tui.contract.changes import Severity, member_rule
from coco_tui.contract.headers import MARK
from coco_tui.contract.solver.compiler import VALIDATING
from coco_tui.contract.solver.edit_messages import describe, descriptions, type_names
from coco_tui.contract.solver.logic import ALWAYS, NEVER, Rule, RuleFactory
from coco_tui.contract.solver.merged_schema import MergedSchema, one_or_all
from coco_tui.contract.solver.schema_pairs import SchemaPair, Step, can_still_be_sent
from coco_tui.contract.solver.union_pairing import pair_branches
from coco_tui.contract.values import ABSENT, same
from coco_tui.schema.values import brief
from coco_tui.util.jsonvalue import Json, JsonPath, as_list, as_object

_CONDITIONS = ("then", "else", "dependentSchemas")
_FOLLOWED = ("description", "default", "examples", "deprecated")
# The annotations whose changes have a rule of their own.
_NAMED = (*_FOLLOWED, "title", MARK)


@dataclass
class Edit:
    """`lost` and `gained` hold for the values here that the edit could shut out or let in."""

    place: SchemaPair
    path: JsonPath
    summary: str
    before: Json
    after: Json
    lost: Rule = NEVER
    gained: Rule = NEVER
    at_least: Severity = "cosmetic"
    agent_follows: bool = False
    # The `rule` of the change that reports this edit.
    name: str = field(kw_only=True)


class EditFinder:
    def __init__(self, logic: RuleFactory, root: SchemaPair, *, is_input: bool) -> None:
        self._logic = logic
        self._is_input = is_input
        self._seen = {(root.before.key, root.after.key): root}
        self.places = [root]

    def edits(self) -> list[Edit]:
        edits = list(self._edits())
        # Only now are all the uses of a shared definition known.
        for edit in edits:
            is_removal = self._is_input and edit.at_least == "breaking"
            if is_removal and can_still_be_sent(edit.place, str(edit.path[1])):
                edit.summary, edit.at_least = "property no longer declared here", "compatible"
                edit.name = "property-moved"
        return edits

    def _edits(self) -> Iterator[Edit]:
        # The list grows meanwhile, so that a shared definition is reported at its shallowest use.
        for place in self.places:
            self._logic.spend(5)
            if bool(place.before.union) != bool(place.after.union):
                yield from self._union_edits(place)
                continue
            yield from self._keyword_edits(place)
            if place.before.union:
                yield from self._union_edits(place)

    def _visit(self, place: SchemaPair) -> SchemaPair:
        known = self._seen.setdefault((place.before.key, place.after.key), place)
        if known is place:
            self.places.append(place)
        return known

    def _enter(
        self, place: SchemaPair, path: JsonPath, step: Step, old: list[Json], new: list[Json]
    ) -> SchemaPair | None:
        if same(old, new) and "Ref'" not in (text := repr(old)) and "'$ref'" not in text:
            return None
        outlines = MergedSchema(place.before.compiler, old), MergedSchema(place.after.compiler, new)
        is_nested = place.is_nested or path[0] not in _CONDITIONS
        inner = self._visit(SchemaPair(*outlines, (*place.path, *path), place, step, is_nested=is_nested))
        place.inner.append((step, inner))
        inner.outer.append((place, path))
        return inner

    def _some(self, kind: str, op: str, where: str | int | Rule, rule: Rule) -> Rule:
        logic = self._logic
        return logic.all(logic.kind(kind), logic.negate(logic.each(op, where, logic.negate(rule))))

    def _keyword_edits(self, place: SchemaPair) -> Iterator[Edit]:
        logic, old, new = self._logic, place.before, place.after
        if (old.rule is NEVER) != (new.rule is NEVER):
            summary = "no value is allowed any more" if new.rule is NEVER else "values are now allowed"
            name = "value-forbidden" if new.rule is NEVER else "value-allowed"
            shown = one_or_all(old.schemas), one_or_all(new.schemas)
            yield Edit(place, (), summary, *shown, ALWAYS, ALWAYS, name=name)
            return
        old_types, new_types = self._types(old, new), self._types(new, old)
        if old_types != new_types:
            was, now = type_names(old_types), type_names(new_types)
            summary = f"type went from {' or '.join(was)} to {' or '.join(now)}"
            lost, gained = (logic.negate(logic.kind(*types)) for types in (new_types, old_types))
            shown = one_or_all([*was]), one_or_all([*now])
            yield Edit(place, ("type",), summary, *shown, lost, gained, name="type-changed")
        shared = [kind for kind in old_types if kind in new_types]
        if "object" in shared:
            yield from self._property_edits(place)
        handled = ("type", "properties", "required", *self._enter_respelled_tuple(place))
        for keyword in old.holders | new.holders:
            if keyword in handled or self._descend(place, keyword):
                continue
            was, now = old.shown(keyword), new.shown(keyword)
            if keyword not in VALIDATING:
                if not same(was, now):
                    at_least: Severity = "compatible" if keyword == MARK else "cosmetic"
                    summary = describe(keyword, was, now)
                    name = member_rule(keyword if keyword in _NAMED else "metadata", was, now)
                    follows = keyword in _FOLLOWED
                    yield Edit(
                        place, (keyword,), summary, was, now, NEVER, NEVER, at_least, follows, name=name
                    )
                continue
            rules = new.keyword_rule(keyword), old.keyword_rule(keyword)
            if not same(was, now) or (rules[0] is not rules[1] and "'$ref'" in repr(was)):
                lost, gained = (logic.all(logic.kind(*shared), logic.negate(rule)) for rule in rules)
                follows = ABSENT not in (was, now) and descriptions(keyword, was) != descriptions(
                    keyword, now
                )
                summary = describe(keyword, was, now)
                name = member_rule(keyword, was, now)
                yield Edit(
                    place, (keyword,), summary, was, now, lost, gained, agent_follows=follows, name=name
                )

    def _types(self, outline: MergedSchema, other: MergedSchema) -> list[str]:
        # Where no type is stated, only the rules tell whether null went with the wrapper.
        if other.nullable and self._logic.narrow(outline.rule, "null") is NEVER:
            return [kind for kind in outline.types if kind != "null"]
        return outline.types

    def _enter_respelled_tuple(self, place: SchemaPair) -> tuple[str, ...]:
        """Pairs draft-07's list of `items` with `prefixItems`, and gives the keywords that this covers."""
        for was, now in (("items", "prefixItems"), ("prefixItems", "items")):
            olds, contract_status = place.before.values(was), place.after.values(now)
            if len(olds) == len(contract_status) == 1 and self._enter_tuple(
                place, now, olds[0], contract_status[0]
            ):
                return "items", "prefixItems", "additionalItems"
        return ()

    def _enter_tuple(self, place: SchemaPair, keyword: str, olds: Json, contract_status: Json) -> bool:
        if (
            not isinstance(olds, list)
            or not isinstance(contract_status, list)
            or len(olds) != len(contract_status)
        ):
            return False
        for index, (was, now) in enumerate(zip(olds, contract_status, strict=True)):
            self._enter(place, (keyword, index), partial(self._some, "array", "item", index), [was], [now])
        return True

    def _descend(self, place: SchemaPair, keyword: str) -> bool:
        """Compare the schemas under a keyword one by one, if both sides have them for the same values."""
        logic, old, new = self._logic, place.before, place.after
        olds, contract_status = old.values(keyword), new.values(keyword)
        if not olds or not contract_status:
            return False
        first, second = old.holders[keyword][0], new.holders[keyword][0]
        if keyword in ("patternProperties", "dependentSchemas"):
            was, now = old.named_schemas(keyword), new.named_schemas(keyword)
            if was.keys() != now.keys():
                return False
            for key in was:
                if keyword == "dependentSchemas":
                    self._enter_condition(place, (keyword, key), logic.holding(key), was[key], now[key])
                else:
                    step = partial(self._some, "object", "members", logic.rule("pattern", key))
                    self._enter(place, (keyword, key), step, was[key], now[key])
        elif keyword in ("prefixItems", "items") and all(
            isinstance(each, list) for each in olds + contract_status
        ):
            return len(olds + contract_status) == 2 and self._enter_tuple(
                place, keyword, olds[0], contract_status[0]
            )
        elif not all(isinstance(each, dict) for each in olds + contract_status):
            return False
        elif keyword in ("items", "additionalItems", "unevaluatedItems"):
            start = max(old.compiler.tuple_length(first), new.compiler.tuple_length(second))
            self._enter(
                place, (keyword,), partial(self._some, "array", "items", start), olds, contract_status
            )
        elif keyword in ("additionalProperties", "unevaluatedProperties"):
            others = logic.negate(logic.any(old.compiler.named(first), new.compiler.named(second)))
            self._enter(
                place, (keyword,), partial(self._some, "object", "members", others), olds, contract_status
            )
        elif keyword in ("then", "else") and len(olds) == len(contract_status):
            tests = [
                [side.compiler.condition(each, keyword) for each in side.holders[keyword]]
                for side in (old, new)
            ]
            if tests[0] != tests[1]:
                return False
            for test, was_arm, now_arm in zip(tests[0], olds, contract_status, strict=True):
                self._enter_condition(place, (keyword,), test, [was_arm], [now_arm])
        else:
            return False
        return True

    def _enter_condition(
        self, place: SchemaPair, path: JsonPath, test: Rule, old: list[Json], new: list[Json]
    ) -> None:
        if inner := self._enter(place, path, partial(self._logic.all, test), old, new):
            self._surround(inner, place)

    def _surround(self, inner: SchemaPair, place: SchemaPair) -> None:
        inner.around_before |= place.around_before.union(place.before.named_schemas("properties"))
        inner.around_after |= place.around_after.union(place.after.named_schemas("properties"))

    def _property_edits(self, place: SchemaPair) -> Iterator[Edit]:
        logic, old, new = self._logic, place.before, place.after
        olds, contract_status = old.named_schemas("properties"), new.named_schemas("properties")
        was_required, now_required = dict.fromkeys(old.required), dict.fromkeys(new.required)
        for name in {**olds, **contract_status, **was_required, **now_required}:
            was, now = name in was_required, name in now_required
            missing = logic.negate(logic.rule("has", name))
            lost, gained = missing if now and not was else NEVER, missing if was and not now else NEVER
            if (name in olds) != (name in contract_status):
                yield self._declaration_edit(
                    place, name, olds.get(name, []), contract_status.get(name, []), lost, gained
                )
                continue
            if name in olds:
                step = partial(self._some, "object", "member", name)
                self._enter(place, ("properties", name), step, olds[name], contract_status[name])
            if was != now:
                summary = f"{brief(name)} is {'now' if now else 'no longer'} required"
                shown = old.shown("required"), new.shown("required")
                rule = "now-required" if now else "now-optional"
                yield Edit(place, ("required",), summary, *shown, lost, gained, name=rule)

    def _declaration_edit(
        self,
        place: SchemaPair,
        name: str,
        olds: list[Json],
        contract_status: list[Json],
        lost: Rule,
        gained: Rule,
    ) -> Edit:
        logic, old, new = self._logic, place.before, place.after
        old_rule, new_rule = (
            logic.all(*map(side.compiler.rule, schemas)) if schemas else side.general_rule(name)
            for side, schemas in ((old, olds), (new, contract_status))
        )
        lost = logic.any(lost, self._some("object", "member", name, logic.negate(new_rule)))
        gained = logic.any(gained, self._some("object", "member", name, logic.negate(old_rule)))
        at_least: Severity = "cosmetic"
        if (old_rule if olds else new_rule) is NEVER:
            summary = "property no longer forbidden" if olds else "property forbidden"
            rule = "value-allowed" if olds else "value-forbidden"
        elif name in (new.declared | place.around_after if olds else old.declared | place.around_before):
            summary = f"property {'no longer' if olds else 'now'} declared at this place"
            rule = "property-moved"
        elif olds:
            summary, rule, at_least = "property removed", "property-removed", "breaking"
        else:
            need = "required" if name in new.required else "optional"
            summary, rule = f"{need} property added", f"{need}-property-added"
            summary += " to an object that allowed no others" if old_rule is NEVER else ""
            at_least = "compatible"
            if old_rule is NEVER and any(name in old.compiler.admitted.get(key, ()) for key in old.parts):
                gained = NEVER
            is_free_form = place.is_nested and not old.declared and not place.around_before
            if is_free_form and old_rule is ALWAYS:
                summary += " to a free-form object"
            elif name not in old.required and not self._speaks_of(old, name, old_rule):
                place.newly_declared.append(name)
        return Edit(
            place,
            ("properties", name),
            summary,
            one_or_all(olds),
            one_or_all(contract_status),
            lost,
            gained,
            at_least,
            name=rule,
        )

    def _speaks_of(self, outline: MergedSchema, name: str, general_rule: Rule) -> bool:
        """Whether the schema told callers about a name that it did not declare."""
        if general_rule not in (ALWAYS, NEVER):
            return True
        if any(isinstance(n, int) and n > len(outline.declared) for n in outline.values("minProperties")):
            return True
        demands = [
            each.get("required")
            for part in outline.parts.values()
            for each in outline.compiler.in_place(part)
        ]
        for needs in outline.values("dependentRequired") + outline.values("dependencies"):
            demands += [list(as_object(needs)), *as_object(needs).values()]
        return any(name in as_list(names) for names in demands)

    def _declared_by_kin(self, branch: MergedSchema, others: list[MergedSchema]) -> set[str]:
        """What those of the others declare that no tag sets apart from the branch."""
        logic = self._logic
        own = logic.narrow(branch.rule, "object")
        kin = (each for each in others if not logic.apart(own, logic.narrow(each.rule, "object")))
        return {name for each in kin for name in each.declared}

    def _union_edits(self, place: SchemaPair) -> Iterator[Edit]:
        logic, old, new = self._logic, place.before, place.after
        both = bool(old.union and new.union)
        # A union within a union is opened where the other side has none to compare it with.
        nested = [sum(bool(each.union) for each in side.alternatives(both).values()) for side in (old, new)]
        was, now = (side.alternatives(both, flat=nested[0] != nested[1]) for side in (old, new))
        olds, contract_status, old_paths, new_paths = (
            list(was.values()),
            list(now.values()),
            list(was),
            list(now),
        )
        pairs = pair_branches(logic, olds, contract_status)
        added = sorted(set(range(len(contract_status))) - set(pairs.values()))
        removed = [branch for index, branch in enumerate(olds) if index not in pairs]
        for index, branch in enumerate(olds):
            inner = None
            if index in pairs:
                path = (*place.path, *new_paths[pairs[index]])
                inner = self._visit(
                    SchemaPair(branch, contract_status[pairs[index]], path, place, is_nested=place.is_nested)
                )
                inner.outer.append((place, ()))
                self._surround(inner, place)
                # A branch may have been split in two, or two merged.
                inner.around_after |= self._declared_by_kin(branch, [contract_status[each] for each in added])
                inner.around_before |= self._declared_by_kin(inner.after, removed)
            else:
                path, shown = old_paths[index], one_or_all(branch.schemas)
                yield Edit(
                    place, path, "alternative removed", shown, ABSENT, branch.rule, name="alternative-removed"
                )
            place.branches.append((branch.rule, inner))
        for index in added:
            path = new_paths[index]
            shown = one_or_all(contract_status[index].schemas)
            yield Edit(
                place,
                path,
                "alternative added",
                ABSENT,
                shown,
                gained=contract_status[index].rule,
                name="alternative-added",
            )
        if both and old.union != new.union:
            lost, gained = (logic.any(*(branch.rule for branch in side)) for side in (contract_status, olds))
            summary = f"{old.union} became {new.union}"
            yield Edit(place, (new.union,), summary, old.union, new.union, lost, gained, name="union-changed")
