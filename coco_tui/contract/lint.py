"""Checks a contract against the specification, and against what popular clients accept."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

from coco_tui.contract.changes import format_location
from coco_tui.contract.lint_entries import entry_faults
from coco_tui.contract.lint_shadowing import shadowing_faults
from coco_tui.contract.lint_text import text_faults
from coco_tui.contract.sizes import TOKEN_ESTIMATE, DefinitionSize, measure
from coco_tui.contract.snapshot import Snapshot, by_key
from coco_tui.protocol import revisions
from coco_tui.protocol.primitives import PRIMITIVES, RESOURCES, SKILLS
from coco_tui.rules.findings import Fault, Finding, judge
from coco_tui.rules.registry import LEVELS, RULES, Level
from coco_tui.util.jsonvalue import Json, JsonObject, as_object, dumps

_MAX_PER_TRAFFIC_RULE = 20
# By observation, the rules that report the same thing from the traffic.
_ALSO_SEEN_AS = {"reply-without-id": ("notification-answered", "reply-unmatched")}


@dataclass(frozen=True)
class LintResult:
    """The findings, worst first, and the sizes, largest first.

    `assumed` means that the snapshot names no known revision, so the newest one was used.
    """

    revision: str
    assumed: bool
    findings: list[Finding]
    sizes: list[DefinitionSize]
    not_checked: dict[str, str]

    @property
    def violates_must(self) -> bool:
        return any(finding.level == "error" for finding in self.findings)

    def counts(self) -> dict[Level, int]:
        return Counter(finding.level for finding in self.findings)

    def to_json(self) -> JsonObject:
        return {
            "revision": self.revision,
            "revisionAssumed": self.assumed,
            "findings": [finding_json(finding) for finding in self.findings],
            "sizes": [size.to_json() for size in self.sizes],
            "estimatedTokensAre": TOKEN_ESTIMATE,
            "notChecked": self.not_checked,
        }


def lint(
    snapshot: Snapshot,
    observations: Mapping[str, str] | None = None,
    traffic: Iterable[Finding] = (),
    read: Iterable[Fault] = (),
    others: Mapping[str, Snapshot] | None = None,
) -> LintResult:
    """Lint a snapshot, with what its connection observed (a fact by rule) and the findings in its traffic.

    `read` holds the faults in the resources that were read, which may repeat those of their entries.
    `others` are the contracts of the user's other servers, by name.
    """
    revision = snapshot.revision if snapshot.revision in revisions.ALL else revisions.ALL[-1]
    shown = _distinct(traffic)
    rules = {finding.rule for finding in shown}
    faults = [
        Fault(rule, fact)
        for rule, fact in (observations or {}).items()
        if rules.isdisjoint((rule, *_ALSO_SEEN_AS.get(rule, ())))
    ]
    faults += _capability_faults(snapshot)
    faults += shadowing_faults(snapshot, others or {})
    sizes = []
    if snapshot.instructions:
        encoded = dumps(snapshot.instructions)
        sizes.append(measure(("instructions",), snapshot.instructions, encoded))
        faults += text_faults(("instructions",), snapshot.instructions, encoded)
    faults += text_faults(("serverInfo",), snapshot.server_info, dumps(snapshot.server_info))
    for list_name, entries in snapshot.lists.items():
        faults += _duplicate_faults(list_name, entries)
        for index, entry in enumerate(entries):
            key = as_object(entry).get(PRIMITIVES[list_name].key)
            path = (list_name, key if isinstance(key, str) else index)
            encoded = dumps(entry)
            sizes.append(measure(path, entry, encoded))
            faults += text_faults(path, entry, encoded)
            found = entry_faults(list_name, entry, revision)
            faults += [fault._replace(path=(*path, *fault.path)) for fault in found]
    known = set(faults)
    faults += [fault for fault in read if fault not in known]
    findings = shown + [finding for fault in faults if (finding := _judge(fault, revision))]
    findings.sort(key=lambda finding: LEVELS.index(finding.level))
    sizes.sort(key=lambda each: (-each.sent_size, -each.size))
    return LintResult(revision, revision != snapshot.revision, findings, sizes, snapshot.errors)


def _distinct(traffic: Iterable[Finding]) -> list[Finding]:
    """Return the first few different findings of each rule, but none that the entries show themselves."""
    by_rule: dict[str, dict[str, Finding]] = {}
    for finding in traffic:
        if not (finding.path and finding.rule in ("result-invalid", "schema-unchecked")):
            by_rule.setdefault(finding.rule, {}).setdefault(finding.fact, finding)
    return [
        finding for facts in by_rule.values() for finding in islice(facts.values(), _MAX_PER_TRAFFIC_RULE)
    ]


def finding_json(finding: Finding) -> JsonObject:
    return {
        "rule": finding.rule,
        "level": finding.level,
        "citation": finding.citation,
        "fact": finding.fact,
        "path": format_location(finding.path),
        "url": finding.url,
    }


def _judge(fault: Fault, revision: str) -> Finding | None:
    if fault.rule in RULES:
        return judge(fault, revision)
    # A connection also observes things of which no rule speaks.
    return Finding(fault.rule, "note", f"{revision}/basic", fault.fact)


def _capability_faults(snapshot: Snapshot) -> Iterator[Fault]:
    if snapshot.capabilities is None:
        return
    listed = [PRIMITIVES[name] for name, entries in snapshot.lists.items() if entries]
    for name in dict.fromkeys(each.capability for each in listed if not each.is_extension):
        if not isinstance(snapshot.capabilities.get(name), dict):
            yield Fault(
                f"{name}-capability-missing", f"the server lists {name} but does not declare the capability"
            )
    if SKILLS.is_declared(snapshot.capabilities) and not RESOURCES.is_declared(snapshot.capabilities):
        yield Fault("resources-capability-missing", "the server has skills, whose files are resources")


def _duplicate_faults(list_name: str, entries: list[Json]) -> Iterator[Fault]:
    rule = "tool-name-duplicate" if list_name == "tools" else "entry-duplicate"
    for key, duplicates in by_key(list_name, entries).items():
        if len(duplicates) > 1:
            yield Fault(
                rule, f"{len(duplicates)} entries have this {PRIMITIVES[list_name].key}", (list_name, key)
            )
