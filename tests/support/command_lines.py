"""Reads the `coco-mcp` command lines that help and the docs show."""

import re
import shlex

import click

from coco_tui.cli.invocation import Invocation
from coco_tui.cli.main import commands
from coco_tui.cli.tui_options import launcher


def arguments_of(line):
    """What follows `coco-mcp`, up to a comment, pipe or redirection. `[--optional PART]` counts as given."""
    lexer = shlex.shlex(re.sub(r"\[(-[^]]*)\]", r"\1", line), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words = list(lexer)
    words = words[words.index("coco-mcp") + 1 :]
    end = next((n for n, word in enumerate(words) if word and not word.strip("();<>|&")), len(words))
    return words[: end - (0 < end < len(words) and words[end - 1] == "2" and ">" in words[end])]


def parse(arguments):
    """Gives the command, or raises click's error. Nothing runs."""
    arguments = arguments[: arguments.index("--")] if "--" in arguments else arguments
    command = commands if "--cli" in arguments else launcher
    arguments, context = [each for each in arguments if each != "--cli"], None
    while True:
        context = click.Context(command, context, obj=Invocation(), **command.context_settings)
        # The parser alone, which opens no file and reads no variable that an option names.
        values, arguments, order = command.make_parser(context).parse_args(arguments)
        if command.get_help_option(context) in order:
            return command
        for parameter in command.get_params(context):
            value = values.get(parameter.name)
            is_given = isinstance(value, str | list | tuple | bool) and parameter in order
            if parameter.required and not is_given:
                raise click.MissingParameter(param=parameter)
            if is_given and not isinstance(parameter.type, click.Path):
                parameter.type_cast_value(context, value)
        if not arguments:
            return command
        if not isinstance(command, click.Group):
            raise click.UsageError(f"extra arguments: {arguments}")
        _, command, arguments = command.resolve_command(context, arguments)
