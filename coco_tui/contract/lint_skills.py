"""Lints a skill's entry, by the Skills extension and the Agent Skills format."""

import re
from collections import Counter
from collections.abc import Iterator
from urllib.parse import unquote

from coco_tui.contract.skills import MAIN_FILE, MAX_BYTES, MAX_FILES, Skill
from coco_tui.rules.findings import Fault
from coco_tui.schema.values import list_briefly
from coco_tui.util.jsonvalue import JsonObject, as_list, as_object, as_text

_NAME = re.compile(r"[^\W_]+(?:-[^\W_]+)*")
_MAX_NAME = 64
_MAX_LENGTHS = {"description": 1024, "compatibility": 500}


def skill_faults(entry: JsonObject) -> Iterator[Fault]:
    skill = Skill(entry)
    yield from _frontmatter_faults(skill)
    if skill.uri and not skill.uri.endswith(f"/{MAIN_FILE}"):
        yield Fault("skill-uri-invalid", f"the URI does not end in /{MAIN_FILE}")
    elif skill.uri and skill.name and (folder := unquote(skill.folder.rpartition("/")[2])) != skill.name:
        yield Fault("skill-uri-invalid", f"the folder is {folder}, and the name is {skill.name}")
    if skill.is_dynamic:
        yield Fault("skill-dynamic", "its files have no digests, so some hosts decline it")
    elif isinstance(entry.get("resources"), list):
        yield from (Fault(rule, fact, ("resources",)) for rule, fact in _manifest_faults(skill))


def _frontmatter_faults(skill: Skill) -> Iterator[Fault]:
    fields, name = skill.frontmatter, skill.name

    def invalid(field: str, fact: str) -> Fault:
        return Fault("skill-frontmatter-invalid", fact, ("frontmatter", field))

    is_name = _NAME.fullmatch(name) and name == name.lower() and len(name) <= _MAX_NAME
    if isinstance(fields.get("name"), str) and not is_name:
        yield invalid("name", f"the name is not 1 to {_MAX_NAME} lowercase letters, digits and inner hyphens")
    for field, most in _MAX_LENGTHS.items():
        if isinstance(text := fields.get(field), str) and not (text.strip() and len(text) <= most):
            yield invalid(field, f"the {field} is empty, or longer than {most:,} characters")
    if fields.get("allowed-tools"):
        fact = "it asks to use tools without approval, which hosts ignore unless the user grants it"
        yield Fault("skill-allowed-tools", fact, ("frontmatter", "allowed-tools"))


def _manifest_faults(skill: Skill) -> Iterator[tuple[str, str]]:
    uris = Counter(as_text(as_object(each).get("uri")) for each in as_list(skill.entry["resources"]))
    if skill.uri not in skill.listed:
        yield "skill-manifest-invalid", f"the files do not include {MAIN_FILE}"
    if repeated := [uri for uri, count in uris.items() if uri and count > 1]:
        yield "skill-manifest-invalid", f"listed more than once: {list_briefly(repeated)}"
    if outside := [uri for uri in skill.listed if not skill.contains(uri)]:
        yield "skill-manifest-invalid", f"outside the skill's folder: {list_briefly(outside)}"
    if len(skill.listed) > MAX_FILES or skill.size > MAX_BYTES:
        yield "skill-too-large", f"it has {skill.summary}; hosts need take only {MAX_FILES} files and 16 MiB"
