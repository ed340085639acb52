"""Reads a skill's entry, and verifies a file's content against it."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote

from coco_tui.contract.changes import format_location
from coco_tui.contract.values import ABSENT, differences
from coco_tui.errors import CocoError
from coco_tui.rules.findings import Fault
from coco_tui.schema.values import brief
from coco_tui.util.jsonvalue import Json, JsonObject, as_list, as_object, as_text
from coco_tui.util.text import clip, format_size, plural

MAIN_FILE = "SKILL.md"
MAX_FILES = 512
MAX_BYTES = 16 * 2**20
READ_DIRECTORY = "resources/directory/read"
DIRECTORY_TYPE = "inode/directory"
_SHOWN_FIELDS = 3


class SkillFile(NamedTuple):
    """One file of a skill. `path` is relative to the skill's folder. A dynamic one has no size or digest."""

    uri: str
    path: str
    size: Json = None
    digest: Json = None

    @property
    def size_text(self) -> str:
        return format_size(self.size) if type(self.size) is int and 0 <= self.size < 2**63 else ""


def digest_of(data: bytes) -> str:
    import hashlib

    return f"sha256:{hashlib.sha256(data).hexdigest()}"


class Skill:
    """An entry of `skills/list` or `skills/get`, however malformed it is."""

    def __init__(self, entry: Json) -> None:
        self.entry: JsonObject = as_object(entry)
        self.uri = as_text(self.entry.get("uri"))
        self.folder = self.uri.rpartition("/")[0]
        self.frontmatter = as_object(self.entry.get("frontmatter"))
        self.name = as_text(self.frontmatter.get("name"))
        self.description = as_text(self.frontmatter.get("description"))
        self.is_dynamic = self.entry.get("resources") == "dynamic"

    @cached_property
    def listed(self) -> dict[str, SkillFile]:
        """The manifest, by URI."""
        return {
            each["uri"]: SkillFile(each["uri"], self._path(each["uri"]), each.get("size"), each.get("digest"))
            for each in as_list(self.entry.get("resources"))
            if isinstance(as_object(each).get("uri"), str)
        }

    def _path(self, uri: str) -> str:
        return unquote(uri.removeprefix(f"{self.folder}/"))

    def file(self, uri: str) -> SkillFile:
        return self.listed.get(uri) or SkillFile(uri, self._path(uri))

    def contains(self, uri: str) -> bool:
        """Return whether a URI is inside the skill's folder."""
        return uri.startswith(f"{self.folder}/") and ".." not in self._path(uri).split("/")

    @property
    def files(self) -> list[SkillFile]:
        """SKILL.md, and then the other files that the entry lists."""
        return [self.file(self.uri), *(each for each in self.listed.values() if each.uri != self.uri)]

    @property
    def size(self) -> int:
        return sum(each.size for each in self.listed.values() if each.size_text)

    @property
    def summary(self) -> str:
        if self.is_dynamic:
            return "dynamic"
        return f"{plural(len(self.listed), 'file')}, {format_size(self.size)}"

    def verified_parts(self, uri: str) -> str:
        """Say what `verify` compares for a file."""
        if self.is_dynamic:
            return f"{'frontmatter matches; ' if uri == self.uri else ''}a dynamic skill has no digests"
        return "size, digest and frontmatter match" if uri == self.uri else "size and digest match"

    def unlisted_fault(self, uri: str) -> Fault | None:
        """Return why a file may not be read as part of this skill, if it may not."""
        if uri in self.listed or (self.is_dynamic and self.contains(uri)):
            return None
        return Fault("skill-file-unlisted", "the skill's entry does not list this file")

    def verify(self, uri: str, data: bytes) -> Iterator[Fault]:
        """Yield each way in which a file's content is not what the entry describes."""
        if unlisted := self.unlisted_fault(uri):
            yield unlisted
        elif listed := self.listed.get(uri):
            if listed.size != len(data):
                fact = f"the file has {plural(len(data), 'byte')}, and its entry says {brief(listed.size)}"
                yield Fault("skill-size-mismatch", fact)
            if listed.digest != (digest := digest_of(data)):
                # Their beginnings are enough, unless those are the same.
                length = 80 if as_text(listed.digest).lower()[:19] == digest[:19] else 20
                found, stated = clip(digest, length), clip(as_text(listed.digest) or "none", length)
                fact = f"the file's digest is {found}, and its entry says {stated}"
                yield Fault("skill-digest-mismatch", fact)
        if uri == self.uri:
            yield from (Fault("skill-frontmatter-mismatch", fact) for fact in self._frontmatter_facts(data))

    def _frontmatter_facts(self, data: bytes) -> Iterator[str]:
        from coco_tui.contract.frontmatter import read_frontmatter

        try:
            written = read_frontmatter(data.decode())
        except UnicodeDecodeError:
            yield "the file is not UTF-8"
        except CocoError as error:
            yield error.message
        else:
            for path, old, new in islice(differences(written, self.frontmatter), _SHOWN_FIELDS):
                in_file, in_entry = ("missing" if each is ABSENT else brief(each, 80) for each in (old, new))
                yield f"{format_location(path)} is {in_file} in the file, and {in_entry} in its entry"
