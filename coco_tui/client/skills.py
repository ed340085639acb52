"""Finds a server's skills, and reads their files when they are asked for, verifying each."""

from collections.abc import AsyncIterator
from typing import NamedTuple

from coco_tui.client.calls import READ_RESOURCE, Call, Outcome, Status
from coco_tui.client.connection import Connection
from coco_tui.client.content import read_part
from coco_tui.client.failures import Failure, Step, rpc_error_of
from coco_tui.contract.skills import DIRECTORY_TYPE, MAIN_FILE, MAX_FILES, READ_DIRECTORY, Skill, SkillFile
from coco_tui.errors import CocoError
from coco_tui.protocol.primitives import SKILLS
from coco_tui.rules.findings import Fault
from coco_tui.util.jsonvalue import JsonObject, as_list, as_object, as_text
from coco_tui.util.text import did_you_mean


class FileRead(NamedTuple):
    """A file's content, which an agent may use only if there are no faults."""

    file: SkillFile
    data: bytes
    faults: list[Fault]


async def listed_skills(connection: Connection) -> list[Skill]:
    if SKILLS.name not in connection.live.lists:
        await connection.load_lists([SKILLS.name])
    listing = connection.live.lists[SKILLS.name]
    if listing.failure:
        raise listing.failure
    return [Skill(item.raw) for item in listing.items if item.key]


async def find_file(connection: Connection, wanted: str) -> tuple[Skill, str]:
    """Return a skill and a file's URI, for a skill's name, folder or URI, or a path or URI inside it."""
    skills = await listed_skills(connection)
    if ":" not in wanted:
        name, _, path = wanted.partition("/")
        skill = _named(skills, name)
        by_path = {each.path: each.uri for each in skill.files}
        return skill, by_path.get(path, f"{skill.folder}/{path}") if path else skill.uri
    main = wanted if wanted.endswith(f"/{MAIN_FILE}") else f"{wanted.removesuffix('/')}/{MAIN_FILE}"
    if exact := [each for each in skills if each.uri in (wanted, main)]:
        return exact[0], exact[0].uri
    # Skills can nest, and the innermost owns the file.
    owners = sorted((each for each in skills if each.contains(wanted)), key=lambda each: -len(each.folder))
    if owners and wanted != main:
        return owners[0], wanted
    return await _unlisted(connection, wanted, main)


async def _unlisted(connection: Connection, wanted: str, main: str) -> tuple[Skill, str]:
    """Ask for the URI as a skill, and then for each folder above it."""
    folder, refusals = main.rpartition("/")[0], list[str]()
    while "/" in folder and not folder.endswith("/"):
        uri, folder = f"{folder}/{MAIN_FILE}", folder.rpartition("/")[0]
        try:
            skill = Skill((await connection.live.result(SKILLS.use_method, {"uri": uri})).get("skill"))
        except Failure as failure:
            if not rpc_error_of(failure):
                raise
            refusals.append(failure.message)
            continue
        if skill.uri != uri:
            raise Failure(Step.REPLY, f"{SKILLS.use_method} gave {skill.uri or 'no skill'} for {uri}")
        return skill, wanted if refusals else main
    raise CocoError("\n".join([f"the server has no skill at {wanted}", *refusals[:1]]))


def _named(skills: list[Skill], name: str) -> Skill:
    found = [each for each in skills if each.name == name]
    if len(found) > 1:
        uris = ", ".join(each.uri for each in found)
        raise CocoError(f"{len(found)} skills are named {name}", f"Give one's URI: {uris}.")
    if not found:
        hint = did_you_mean(name, [each.name for each in skills]) or "An unlisted one needs its URI."
        raise CocoError(f"the server lists no skill named {name}", hint)
    return found[0]


def verify_outcome(skill: Skill, outcome: Outcome) -> FileRead:
    """Verify what a read of one of the skill's files gave."""
    file = skill.file(outcome.call.name or "")
    try:
        if outcome.status is not Status.OK:
            raise CocoError(outcome.problem)
        data = read_part(outcome.result, file.uri).data()
    except CocoError as error:
        return FileRead(file, b"", [Fault("skill-file-unreadable", error.message)])
    return FileRead(file, data, list(skill.verify(file.uri, data)))


async def read_file(connection: Connection, skill: Skill, uri: str) -> FileRead:
    """Read and verify one file. One that the entry does not list is not asked for."""
    if unlisted := skill.unlisted_fault(uri):
        return FileRead(skill.file(uri), b"", [unlisted])
    outcome = await connection.run(Call(READ_RESOURCE, uri))
    if outcome.failure:
        raise outcome.failure
    return verify_outcome(skill, outcome)


async def read_skill(connection: Connection, skill: Skill) -> AsyncIterator[FileRead]:
    """Read every file, but no other once SKILL.md has failed, since a host must then refuse the skill."""
    main = await read_file(connection, skill, skill.uri)
    yield main
    for file in () if main.faults else (await files_of(connection, skill))[1:]:
        yield await read_file(connection, skill, file.uri)


async def files_of(connection: Connection, skill: Skill) -> list[SkillFile]:
    """Return a skill's files. A dynamic one's are found by reading its folders, where that is offered."""
    session = connection.live
    reads_folders = session.handshake_result.offers("extensions", SKILLS.capability, "directoryRead")
    if not (skill.is_dynamic and reads_folders):
        return skill.files
    found = {skill.uri: skill.file(skill.uri)}
    requests: list[JsonObject] = [{"uri": skill.folder}]
    for params in requests:
        result = await session.result(READ_DIRECTORY, params)
        further = [] if result.get("nextCursor") is None else [{**params, "cursor": result["nextCursor"]}]
        for child in map(as_object, as_list(result.get("resources"))):
            if not skill.contains(uri := as_text(child.get("uri"))):
                continue
            if child.get("mimeType") == DIRECTORY_TYPE:
                further.append({"uri": uri})
            else:
                found.setdefault(uri, skill.file(uri))
        if max(len(found), len(requests) + len(further)) > MAX_FILES:
            hint = "Name one of its files, as NAME/PATH."
            raise Failure(Step.LIMIT, f"the skill has more than {MAX_FILES} files or folders", hint)
        requests += [each for each in further if each not in requests]
    return list(found.values())
