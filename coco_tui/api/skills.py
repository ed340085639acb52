"""Reads one file of a live server's skill, or verifies whole skills."""

from coco_tui.api.context import OperationContext
from coco_tui.api.extensions import connected_for
from coco_tui.client.skills import FileRead, files_of, find_file, listed_skills, read_file, read_skill
from coco_tui.contract.skills import Skill, SkillFile
from coco_tui.protocol.primitives import SKILLS


async def read(
    context: OperationContext, source: str, wanted: str
) -> tuple[Skill, FileRead, list[SkillFile]]:
    """Return a skill, the file that was asked for and, if that is SKILL.md, all of the skill's files."""
    async with connected_for(context, source, SKILLS) as connection:
        skill, uri = await find_file(connection, wanted)
        context.status("Reading", uri)
        found = await read_file(connection, skill, uri)
        return (
            skill,
            found,
            await files_of(connection, skill) if uri == skill.uri and not found.faults else [],
        )


async def verify(
    context: OperationContext, source: str, wanted: str | None
) -> list[tuple[Skill, list[FileRead]]]:
    """Read every file of one skill, or of all that are listed. The content is not kept."""
    async with connected_for(context, source, SKILLS) as connection:
        skills = [(await find_file(connection, wanted))[0]] if wanted else await listed_skills(connection)
        verified = []
        for skill in skills:
            context.status("Verifying", skill.uri)
            verified.append(
                (skill, [each._replace(data=b"") async for each in read_skill(connection, skill)])
            )
        return verified
