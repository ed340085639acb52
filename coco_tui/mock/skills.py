"""Answers for a recording's skills, and makes up the files that a snapshot does not hold."""

from coco_tui.client.calls import READ_RESOURCE
from coco_tui.contract.skills import DIRECTORY_TYPE, READ_DIRECTORY, Skill, digest_of
from coco_tui.protocol import frames
from coco_tui.protocol.primitives import SKILLS
from coco_tui.serving.request import RpcError
from coco_tui.util.jsonvalue import Json, JsonObject, as_text, dumps
from coco_tui.util.text import clip


class MockSkills:
    """The skills of a recording, given by URI."""

    def __init__(self, entries: dict[str, JsonObject]) -> None:
        self._skills = {uri: Skill(entry) for uri, entry in entries.items()}
        self._uris = dict.fromkeys(file.uri for skill in self._skills.values() for file in skill.files)

    def _text(self, uri: str) -> str:
        # JSON is YAML too.
        header = f"---\n{dumps(self._skills[uri].frontmatter)}\n---\n\n" if uri in self._skills else ""
        return f"{header}A mock result of {uri}.\n"

    def with_mock_files(self, entry: Json) -> Json:
        """Return the entry with the sizes and digests of the made-up files, so that hosts accept them."""
        if not (listed := Skill(entry).listed):
            return entry
        contents = {uri: self._text(uri).encode(errors="surrogatepass") for uri in listed}
        files = [{"uri": uri, "digest": digest_of(data), "size": len(data)} for uri, data in contents.items()]
        return entry | {"resources": files}

    def result(self, method: str, params: JsonObject, *, makes_up_files: bool) -> JsonObject | None:
        """Return the result of a request about a skill, or None for any other request."""
        uri = as_text(params.get("uri"))
        if method == READ_RESOURCE and makes_up_files and uri in self._uris:
            kind = "text/markdown" if uri.endswith(".md") else "text/plain"
            return {"contents": [{"uri": uri, "mimeType": kind, "text": self._text(uri)}]}
        if not self._skills or method not in (SKILLS.use_method, READ_DIRECTORY):
            return None
        if method == SKILLS.use_method and uri in self._skills:
            return {"skill": self._skills[uri].entry}
        if method == READ_DIRECTORY and (children := self._children(uri)):
            return {"resources": children}
        noun = "directory" if method == READ_DIRECTORY else "skill"
        raise RpcError(frames.INVALID_PARAMS, f"Unknown {noun}: {clip(uri, 200)}.")

    def _children(self, folder: str) -> list[JsonObject]:
        paths = (uri.removeprefix(f"{folder}/") for uri in self._uris if uri.startswith(f"{folder}/"))
        return [
            {"uri": f"{folder}/{name}", "name": name, **({"mimeType": DIRECTORY_TYPE} if slash else {})}
            for name, slash in dict.fromkeys(path.partition("/")[:2] for path in paths)
        ]
