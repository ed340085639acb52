"""Lets the command of `diff`'s last source stand unquoted, as in `diff base.json stdio:npx -y server`."""

import click

from coco_tui.cli.command import CocoCommand
from coco_tui.config.setting_syntax import join_command

# After a server's arguments, only these are taken for Coco's. Servers often have the others too.
_REPORT_FLAGS = ("--text", "--json", "--format", "--accept", "--fail-on")


class UnquotedSourceCommand(CocoCommand):
    """A command that joins the words after its last argument, a `stdio:PROGRAM`, into that argument."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, args if ctx.resilient_parsing else self._joined(ctx, args))

    def _joined(self, ctx: click.Context, words: list[str]) -> list[str]:
        parameters = self.get_params(ctx)
        takes_value = {
            flag: not (each.is_flag or each.count)
            for each in parameters
            if isinstance(each, click.Option)
            for flag in (*each.opts, *each.secondary_opts)
        }
        last = -1
        for _ in (each for each in parameters if isinstance(each, click.Argument)):
            last = _skip_options(words, last + 1, takes_value)
        if last >= len(words) or not words[last].startswith("stdio:") or len(words[last].split()) > 1:
            return words
        end = next(
            start
            for start in range(last + 1, len(words) + 1)
            if _skip_options(words, start, takes_value) == len(words)
        )
        if end == last + 1:
            return words
        for flag in (word.partition("=")[0] for word in words[end:]):
            if flag in takes_value and flag not in _REPORT_FLAGS:
                raise click.UsageError(
                    f"{flag} could be Coco's option or the server's. "
                    "Quote the command: 'stdio:python server.py'.",
                    ctx,
                )
        return [*words[:last], f"{words[last]} {join_command(tuple(words[last + 1 : end]))}", *words[end:]]


def _skip_options(words: list[str], position: int, takes_value: dict[str, bool]) -> int:
    """Return the position of the next word that is neither one of Coco's options nor its value."""
    while position < len(words):
        word = words[position]
        # A short option may have its value attached, as in `-eNAME=1`.
        flag = word.partition("=")[0] if word.startswith("--") else word[:2]
        if flag not in takes_value or (flag != word and not takes_value[flag]):
            break
        width = 2 if takes_value[flag] and flag == word else 1
        position = min(position + width, len(words))
    return position
