import re
from collections import defaultdict

import click
import pytest

from coco_tui.cli.main import COMMANDS, commands
from tests.capture.commands import expect
from tests.support.command_lines import arguments_of, parse


def paths(group, *path):
    for name in group.list_commands(None):
        yield (*path, name)
        if isinstance(command := group.get_command(None, name), click.Group):
            yield from paths(command, *path, name)


def test_the_help_groups_every_command_by_job_and_is_what_cli_alone_prints():
    text = expect(0, "--help").stdout
    sections = re.findall(r"^(\S.*):\n((?:  .*\n)+)", text, re.MULTILINE)
    listed = {heading: re.findall(r"^  (\S+) +[A-Z]", rows, re.MULTILINE) for heading, rows in sections}
    assert listed == {heading: list(family) for heading, family in COMMANDS.items()}
    assert expect(0).stdout == text


@pytest.mark.parametrize("path", list(paths(commands)), ids=" ".join)
def test_each_help_has_examples_of_its_own_command_that_parse(path):
    command = parse(["--cli", *path, "--help"])
    examples = command.get_help(click.Context(command)).partition("\nExamples:\n")[2].splitlines()
    assert command in [parse(arguments_of(line)) for line in examples]


def test_a_mistyped_command_gets_a_suggestion():
    assert "'snapshot'" in expect(2, "snapshto").stderr


def test_only_the_commands_that_sign_in_list_every_oauth_option():
    call, login = (expect(0, name, "--help").stdout for name in ("call", "login"))
    assert ("--dpop" in call, "login --help" in call, "--dpop" in login) == (False, True, True)


def every_option():
    for path in paths(commands):
        command = parse(["--cli", *path, "--help"])
        context = click.Context(command)
        options = [each for each in command.params if isinstance(each, click.Option)]
        yield from filter(None, (each.get_help_record(context) for each in options))


def test_a_flag_has_the_same_short_form_in_every_command():
    forms = defaultdict(set)
    for flags, _ in every_option():
        forms[re.search(r"--[\w-]+", flags)[0]].add(flags.partition("--")[0])
    assert {flag: short for flag, short in forms.items() if len(short) > 1} == {}


def test_times_defaults_and_ranges_are_written_in_one_way():
    uneven = re.compile(r"SECS|\(-?\d|\(the default|Unset|x[<>]")
    assert [row for row in every_option() if uneven.search(" ".join(row))] == []
