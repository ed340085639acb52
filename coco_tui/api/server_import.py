"""Saves the servers that were chosen for import, and counts the results."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from coco_tui.config.importers.reading import Candidate, Problem
from coco_tui.config.placeholder_syntax import placeholders_in
from coco_tui.errors import CocoError
from coco_tui.store.servers import ServerStore
from coco_tui.util.text import plural

# A keyring takes this many in a few seconds, which other Cocos can wait for.
_BATCH = 100


@dataclass
class ImportSummary:
    """Which servers an import added, skipped or could not use."""

    added: list[Candidate] = field(default_factory=list)
    # Their names were taken.
    skipped: list[Candidate] = field(default_factory=list)
    unusable: list[Problem] = field(default_factory=list)
    not_saved: list[Problem] = field(default_factory=list)

    @property
    def counts(self) -> dict[str, int]:
        """The number of servers in each group. The last three groups are among the added."""
        return {
            "added": len(self.added),
            "skipped": len(self.skipped),
            "unusable": len(self.unusable),
            "not_saved": len(self.not_saved),
            "without_token": sum(each.lacks_token for each in self.added),
            "with_placeholders": sum(bool(placeholders_in(each.spec)) for each in self.added),
            "disabled": sum(not each.spec.enabled for each in self.added),
        }

    def __str__(self) -> str:
        counts = self.counts

        def listed(**words: str) -> list[str]:
            return [f"{counts[name]:,} {text}" for name, text in words.items() if counts[name]]

        among = listed(
            without_token="without a token", with_placeholders="with placeholders", disabled="disabled"
        )
        added = f"{plural(counts['added'], 'server')} added" + (f" ({', '.join(among)})" if among else "")
        others = listed(skipped="skipped (name already saved)", unusable="unusable", not_saved="not saved")
        return ", ".join([added, *others])


def save(
    servers: ServerStore, candidates: Iterable[Candidate], problems: Iterable[Problem] = ()
) -> ImportSummary:
    """Save the candidates, which may wait for the keyring. `problems` are those found in reading."""
    summary = ImportSummary(unusable=list(problems))
    taken = servers.names()
    fresh: list[Candidate] = []
    for candidate in candidates:
        (summary.skipped if candidate.name in taken else fresh).append(candidate)
        taken.add(candidate.name)
    for start in range(0, len(fresh), _BATCH):
        _add(servers, fresh[start : start + _BATCH], summary)
    return summary


def _add(servers: ServerStore, batch: list[Candidate], summary: ImportSummary) -> None:
    try:
        servers.add_all([each.spec for each in batch])
        summary.added += batch
    except CocoError as error:
        if len(batch) == 1:
            summary.not_saved.append(Problem(batch[0].source, batch[0].name, error.message))
            return
        for candidate in batch:
            _add(servers, [candidate], summary)
