"""Walks an old and a new schema side by side and lists the edits, without judging them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from coco_tui.contract.changes import Severity, member_rule
from coco_tui.contract.headers import MARK
from coco_tui.contract.solver.compiler import VALIDATING
from coco_tui.contract.solver.edit_messages import describe, descriptions, type_names
from coco_tui.contract.solver.merged_schema import MergedSchema, one_or_all
from coco_tui.contract.solver.rules import ALWAYS, NEVER, Rule, RuleFactory
from coco_tui.contract.solver.schema_pairs import SchemaPair, Step, can_still_be_sent
from coco_tui.contract.solver.union_pairing import pair_branches
from coco_tui.contract.values import ABSENT, same
from coco_tui.schema.values import brief
from coco_tui.util.jsonvalue import Json, JsonPath, as_list, as_object

_CONDITIONS = ("then", "else", "dependentSchemas")
_READ_BY_AGENTS = ("description", "default", "examples", "deprecated")
# The annotations whose changes have a rule of their own.
_NAMED = (*_READ_BY_AGENTS, "title", MARK)


@dataclass
class Edit:
    """One edit to a schema. `lost` and `gained` hold for the values that it could shut out or let in."""

    pair: SchemaPair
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
    """Finds the edits between two schemas, visiting each pair of subschemas once."""

    def __init__(self, factory: RuleFactory, root: SchemaPair, *, is_input: bool) -> None:
        self._factory = factory
        self._is_input = is_input
        self._seen = {(root.before.key, root.after.key): root}
        self.pairs = [root]

    def edits(self) -> list[Edit]:
        edits = list(self._edits())
        # Only now are all the uses of a shared definition known.
        for edit in edits:
            is_removal = self._is_input and edit.at_least == "breaking"
            if is_removal and can_still_be_sent(edit.pair, str(edit.path[1])):
                edit.summary, edit.at_least = "property no longer declared here", "compatible"
                edit.name = "property-moved"
        return edits

    def _edits(self) -> Iterator[Edit]:
        # The list grows meanwhile, so that a shared definition is reported at its shallowest use.
        for pair in self.pairs:
            self._factory.spend(5)
            if bool(pair.before.union) != bool(pair.after.union):
                yield from self._union_edits(pair)
                continue
            yield from self._keyword_edits(pair)
            if pair.before.union:
                yield from self._union_edits(pair)

    def _visit(self, pair: SchemaPair) -> SchemaPair:
        known = self._seen.setdefault((pair.before.key, pair.after.key), pair)
        if known is pair:
            self.pairs.append(pair)
        return known

    def _enter(
        self, pair: SchemaPair, path: JsonPath, step: Step, old: list[Json], new: list[Json]
    ) -> SchemaPair | None:
        if same(old, new) and "Ref'" not in (text := repr(old)) and "'$ref'" not in text:
            return None
        merged = MergedSchema(pair.before.compiler, old), MergedSchema(pair.after.compiler, new)
        is_nested = pair.is_nested or path[0] not in _CONDITIONS
        inner = self._visit(SchemaPair(*merged, (*pair.path, *path), pair, step, is_nested=is_nested))
        pair.inner.append((step, inner))
        inner.outer.append((pair, path))
        return inner

    def _has_child(self, kind: str, op: str, where: str | int | Rule, rule: Rule) -> Rule:
        """Return a rule that holds for an array or object with some such child that meets `rule`."""
        factory = self._factory
        return factory.all(factory.kind(kind), factory.negate(factory.each(op, where, factory.negate(rule))))

    def _keyword_edits(self, pair: SchemaPair) -> Iterator[Edit]:
        factory, old, new = self._factory, pair.before, pair.after
        if (old.rule is NEVER) != (new.rule is NEVER):
            summary = "no value is allowed any more" if new.rule is NEVER else "values are now allowed"
            name = "value-forbidden" if new.rule is NEVER else "value-allowed"
            shown = one_or_all(old.schemas), one_or_all(new.schemas)
            yield Edit(pair, (), summary, *shown, ALWAYS, ALWAYS, name=name)
            return
        old_types, new_types = self._types(old, new), self._types(new, old)
        if old_types != new_types:
            was, now = type_names(old_types), type_names(new_types)
            summary = f"type went from {' or '.join(was)} to {' or '.join(now)}"
            lost, gained = (factory.negate(factory.kind(*types)) for types in (new_types, old_types))
            shown = one_or_all([*was]), one_or_all([*now])
            yield Edit(pair, ("type",), summary, *shown, lost, gained, name="type-changed")
        shared = [kind for kind in old_types if kind in new_types]
        if "object" in shared:
            yield from self._property_edits(pair)
        handled = ("type", "properties", "required", *self._enter_rewritten_tuple(pair))
        for keyword in old.parts_with | new.parts_with:
            if keyword in handled or self._descend(pair, keyword):
                continue
            was, now = old.shown(keyword), new.shown(keyword)
            if keyword not in VALIDATING:
                if not same(was, now):
                    at_least: Severity = "compatible" if keyword == MARK else "cosmetic"
                    summary = describe(keyword, was, now)
                    name = member_rule(keyword if keyword in _NAMED else "metadata", was, now)
                    follows = keyword in _READ_BY_AGENTS
                    yield Edit(
                        pair, (keyword,), summary, was, now, NEVER, NEVER, at_least, follows, name=name
                    )
                continue
            rules = new.keyword_rule(keyword), old.keyword_rule(keyword)
            if not same(was, now) or (rules[0] is not rules[1] and "'$ref'" in repr(was)):
                lost, gained = (factory.all(factory.kind(*shared), factory.negate(rule)) for rule in rules)
                follows = ABSENT not in (was, now) and descriptions(keyword, was) != descriptions(
                    keyword, now
                )
                summary = describe(keyword, was, now)
                name = member_rule(keyword, was, now)
                yield Edit(
                    pair, (keyword,), summary, was, now, lost, gained, agent_follows=follows, name=name
                )

    def _types(self, schema: MergedSchema, other: MergedSchema) -> list[str]:
        # Where no type is stated, only the rules tell whether null went with the wrapper.
        if other.nullable and self._factory.narrow(schema.rule, "null") is NEVER:
            return [kind for kind in schema.types if kind != "null"]
        return schema.types

    def _enter_rewritten_tuple(self, pair: SchemaPair) -> tuple[str, ...]:
        """Pair draft-07's list of `items` with `prefixItems`, and return the keywords that this covers."""
        for was, now in (("items", "prefixItems"), ("prefixItems", "items")):
            old_values, new_values = pair.before.values(was), pair.after.values(now)
            if len(old_values) == len(new_values) == 1 and self._enter_tuple(
                pair, now, old_values[0], new_values[0]
            ):
                return "items", "prefixItems", "additionalItems"
        return ()

    def _enter_tuple(self, pair: SchemaPair, keyword: str, old_values: Json, new_values: Json) -> bool:
        if (
            not isinstance(old_values, list)
            or not isinstance(new_values, list)
            or len(old_values) != len(new_values)
        ):
            return False
        for index, (was, now) in enumerate(zip(old_values, new_values, strict=True)):
            self._enter(
                pair, (keyword, index), partial(self._has_child, "array", "item", index), [was], [now]
            )
        return True

    def _descend(self, pair: SchemaPair, keyword: str) -> bool:
        """Compare the schemas under a keyword one by one, if both sides have them for the same values."""
        factory, old, new = self._factory, pair.before, pair.after
        old_values, new_values = old.values(keyword), new.values(keyword)
        if not old_values or not new_values:
            return False
        first, second = old.parts_with[keyword][0], new.parts_with[keyword][0]
        if keyword in ("patternProperties", "dependentSchemas"):
            was, now = old.named_schemas(keyword), new.named_schemas(keyword)
            if was.keys() != now.keys():
                return False
            for key in was:
                if keyword == "dependentSchemas":
                    self._enter_condition(pair, (keyword, key), factory.has_member(key), was[key], now[key])
                else:
                    step = partial(self._has_child, "object", "members", factory.rule("pattern", key))
                    self._enter(pair, (keyword, key), step, was[key], now[key])
        elif keyword in ("prefixItems", "items") and all(
            isinstance(each, list) for each in old_values + new_values
        ):
            return len(old_values + new_values) == 2 and self._enter_tuple(
                pair, keyword, old_values[0], new_values[0]
            )
        elif not all(isinstance(each, dict) for each in old_values + new_values):
            return False
        elif keyword in ("items", "additionalItems", "unevaluatedItems"):
            start = max(old.compiler.tuple_length(first), new.compiler.tuple_length(second))
            self._enter(
                pair, (keyword,), partial(self._has_child, "array", "items", start), old_values, new_values
            )
        elif keyword in ("additionalProperties", "unevaluatedProperties"):
            others = factory.negate(factory.any(old.compiler.named(first), new.compiler.named(second)))
            self._enter(
                pair,
                (keyword,),
                partial(self._has_child, "object", "members", others),
                old_values,
                new_values,
            )
        elif keyword in ("then", "else") and len(old_values) == len(new_values):
            tests = [
                [side.compiler.condition(each, keyword) for each in side.parts_with[keyword]]
                for side in (old, new)
            ]
            if tests[0] != tests[1]:
                return False
            for test, was_arm, now_arm in zip(tests[0], old_values, new_values, strict=True):
                self._enter_condition(pair, (keyword,), test, [was_arm], [now_arm])
        else:
            return False
        return True

    def _enter_condition(
        self, pair: SchemaPair, path: JsonPath, test: Rule, old: list[Json], new: list[Json]
    ) -> None:
        if inner := self._enter(pair, path, partial(self._factory.all, test), old, new):
            self._inherit_properties(inner, pair)

    def _inherit_properties(self, inner: SchemaPair, pair: SchemaPair) -> None:
        inner.around_before |= pair.around_before.union(pair.before.named_schemas("properties"))
        inner.around_after |= pair.around_after.union(pair.after.named_schemas("properties"))

    def _property_edits(self, pair: SchemaPair) -> Iterator[Edit]:
        factory, old, new = self._factory, pair.before, pair.after
        old_values, new_values = old.named_schemas("properties"), new.named_schemas("properties")
        was_required, now_required = dict.fromkeys(old.required), dict.fromkeys(new.required)
        for name in {**old_values, **new_values, **was_required, **now_required}:
            was, now = name in was_required, name in now_required
            missing = factory.negate(factory.rule("has", name))
            lost, gained = missing if now and not was else NEVER, missing if was and not now else NEVER
            if (name in old_values) != (name in new_values):
                yield self._declaration_edit(
                    pair, name, old_values.get(name, []), new_values.get(name, []), lost, gained
                )
                continue
            if name in old_values:
                step = partial(self._has_child, "object", "member", name)
                self._enter(pair, ("properties", name), step, old_values[name], new_values[name])
            if was != now:
                summary = f"{brief(name)} is {'now' if now else 'no longer'} required"
                shown = old.shown("required"), new.shown("required")
                rule = "now-required" if now else "now-optional"
                yield Edit(pair, ("required",), summary, *shown, lost, gained, name=rule)

    def _declaration_edit(
        self,
        pair: SchemaPair,
        name: str,
        old_values: list[Json],
        new_values: list[Json],
        lost: Rule,
        gained: Rule,
    ) -> Edit:
        factory, old, new = self._factory, pair.before, pair.after
        old_rule, new_rule = (
            factory.all(*map(side.compiler.rule, schemas)) if schemas else side.general_rule(name)
            for side, schemas in ((old, old_values), (new, new_values))
        )
        lost = factory.any(lost, self._has_child("object", "member", name, factory.negate(new_rule)))
        gained = factory.any(gained, self._has_child("object", "member", name, factory.negate(old_rule)))
        at_least: Severity = "cosmetic"
        if (old_rule if old_values else new_rule) is NEVER:
            summary = "property no longer forbidden" if old_values else "property forbidden"
            rule = "value-allowed" if old_values else "value-forbidden"
        elif name in (new.declared | pair.around_after if old_values else old.declared | pair.around_before):
            summary = f"property {'no longer' if old_values else 'now'} declared at this place"
            rule = "property-moved"
        elif old_values:
            summary, rule, at_least = "property removed", "property-removed", "breaking"
        else:
            need = "required" if name in new.required else "optional"
            summary, rule = f"{need} property added", f"{need}-property-added"
            summary += " to an object that allowed no others" if old_rule is NEVER else ""
            at_least = "compatible"
            if old_rule is NEVER and any(name in old.compiler.admitted.get(key, ()) for key in old.parts):
                gained = NEVER
            is_free_form = pair.is_nested and not old.declared and not pair.around_before
            if is_free_form and old_rule is ALWAYS:
                summary += " to a free-form object"
            elif name not in old.required and not self._mentions(old, name, old_rule):
                pair.newly_declared.append(name)
        return Edit(
            pair,
            ("properties", name),
            summary,
            one_or_all(old_values),
            one_or_all(new_values),
            lost,
            gained,
            at_least,
            name=rule,
        )

    def _mentions(self, schema: MergedSchema, name: str, general_rule: Rule) -> bool:
        """Return whether the schema told callers about a name that it did not declare."""
        if general_rule not in (ALWAYS, NEVER):
            return True
        if any(isinstance(n, int) and n > len(schema.declared) for n in schema.values("minProperties")):
            return True
        demands = [
            each.get("required") for part in schema.parts.values() for each in schema.compiler.in_place(part)
        ]
        for needs in schema.values("dependentRequired") + schema.values("dependencies"):
            demands += [list(as_object(needs)), *as_object(needs).values()]
        return any(name in as_list(names) for names in demands)

    def _declared_by_overlapping(self, branch: MergedSchema, others: list[MergedSchema]) -> set[str]:
        """Return the properties declared by those of the others that no tag sets apart from the branch."""
        factory = self._factory
        own = factory.narrow(branch.rule, "object")
        overlapping = (
            each for each in others if not factory.are_disjoint(own, factory.narrow(each.rule, "object"))
        )
        return {name for each in overlapping for name in each.declared}

    def _union_edits(self, pair: SchemaPair) -> Iterator[Edit]:
        factory, old, new = self._factory, pair.before, pair.after
        both = bool(old.union and new.union)
        # A union within a union is opened where the other side has none to compare it with.
        nested = [sum(bool(each.union) for each in side.alternatives(both).values()) for side in (old, new)]
        was, now = (side.alternatives(both, flat=nested[0] != nested[1]) for side in (old, new))
        old_values, new_values, old_paths, new_paths = (
            list(was.values()),
            list(now.values()),
            list(was),
            list(now),
        )
        pairs = pair_branches(factory, old_values, new_values)
        added = sorted(set(range(len(new_values))) - set(pairs.values()))
        removed = [branch for index, branch in enumerate(old_values) if index not in pairs]
        for index, branch in enumerate(old_values):
            inner = None
            if index in pairs:
                path = (*pair.path, *new_paths[pairs[index]])
                inner = self._visit(
                    SchemaPair(branch, new_values[pairs[index]], path, pair, is_nested=pair.is_nested)
                )
                inner.outer.append((pair, ()))
                self._inherit_properties(inner, pair)
                # A branch may have been split in two, or two merged.
                inner.around_after |= self._declared_by_overlapping(
                    branch, [new_values[each] for each in added]
                )
                inner.around_before |= self._declared_by_overlapping(inner.after, removed)
            else:
                path, shown = old_paths[index], one_or_all(branch.schemas)
                yield Edit(
                    pair, path, "alternative removed", shown, ABSENT, branch.rule, name="alternative-removed"
                )
            pair.branches.append((branch.rule, inner))
        for index in added:
            path = new_paths[index]
            shown = one_or_all(new_values[index].schemas)
            yield Edit(
                pair,
                path,
                "alternative added",
                ABSENT,
                shown,
                gained=new_values[index].rule,
                name="alternative-added",
            )
        if both and old.union != new.union:
            lost, gained = (
                factory.any(*(branch.rule for branch in side)) for side in (new_values, old_values)
            )
            summary = f"{old.union} became {new.union}"
            yield Edit(pair, (new.union,), summary, old.union, new.union, lost, gained, name="union-changed")
