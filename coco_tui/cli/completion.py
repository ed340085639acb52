"""The `completion` command, which prints a shell's script and answers that script's queries.

Click finds the candidates. Its own scripts are not used: they split `server:NAME` at the colon in bash,
and put a name with a space or a `$` on the line unquoted.
"""

import re
import shlex
from itertools import pairwise
from pathlib import Path

import click
from click.shell_completion import CompletionItem, ShellComplete

from coco_tui.cli.command import command
from coco_tui.cli.completers import Items
from coco_tui.cli.invocation import FINE, Invocation
from coco_tui.cli.main import commands
from coco_tui.cli.tui_options import launcher
from coco_tui.util.files import paths_from

# An answer's first line is `files` or `none`. The rest are candidates; outside bash, with a tab and help.
_SCRIPTS = {
    "bash": r"""
_coco_mcp() {
    local line kind=
    COMPREPLY=()
    while IFS= read -r line; do
        if [[ $kind ]]; then COMPREPLY+=("$line"); else kind=$line; fi
    done <<< "$(coco-mcp --cli completion bash "--line=${COMP_LINE:0:COMP_POINT}" "--word=$2" 2>/dev/null)"
    if [[ $kind == files ]]; then compopt -o default; fi
    if [[ ${COMPREPLY[0]-} == *[:/=] ]]; then compopt -o nospace; fi
} 2>/dev/null
complete -F _coco_mcp coco-mcp
""",
    "zsh": r"""
#compdef coco-mcp
_coco_mcp() {
    local -a lines whole open
    local line name found=1
    line="${words[1,CURRENT-1]} $QIPREFIX$PREFIX"
    lines=("${(@f)$(coco-mcp --cli completion zsh "--line=$line" 2>/dev/null)}")
    for line in ${lines[2,-1]}; do
        name=${line%%$'\t'*}
        if [[ $name == *[:/=] ]]; then
            open+=($name)
        else
            whole+=("${${name//\\/\\\\}//:/\\:}${${line#*$'\t'}:+:${line#*$'\t'}}")
        fi
    done
    compset -P 1 '--[^=]#='
    _describe coco-mcp whole && found=0
    compadd -S '' -a open && found=0
    [[ $lines[1] == files ]] && _files && found=0
    return found
}
if [[ $zsh_eval_context[-1] == loadautofunc ]]; then _coco_mcp; else compdef _coco_mcp coco-mcp; fi
""",
    "fish": r"""
function __coco_mcp
    set -l lines (coco-mcp --cli completion fish --line=(commandline -cp | string collect) 2>/dev/null)
    set -l option (commandline -ct | string match -r -- '^--[^=]+=')
    string join \n -- "$option"$lines[2..-1]
    if test "$lines[1]" = files
        __fish_complete_path (commandline -ct)
    end
end
complete --no-files --command coco-mcp --arguments '(__coco_mcp)'
""",
}
_SPECIAL = {"": r"[^\w@%+=:,./-]", "'": "'", '"': r'["$`\\!]'}


@command(
    examples=[
        "completion bash > ~/.local/share/bash-completion/completions/coco-mcp",
        "completion fish > ~/.config/fish/completions/coco-mcp.fish",
    ]
)
@click.argument("shell", type=click.Choice(list(_SCRIPTS)))
@click.option("--line", hidden=True)
@click.option("--word", hidden=True, default="")
def completion(invocation: Invocation, shell: str, line: str | None, word: str) -> int:
    """Print the script that completes Coco's commands in a shell.

    It completes options, servers, sessions, tools, arguments, baselines, collections and files too.
    For bash or zsh, put `eval "$(coco-mcp --cli completion SHELL)"` in the shell's start-up file;
    in zsh, after compinit.
    """
    if line is None:
        invocation.console.text(_SCRIPTS[shell].lstrip())
        return FINE
    *before, typed = _split(line)[0]
    items = _candidates(invocation, before[1:], typed)
    wants_files = any(item.type != "plain" for item in items)
    # A name with a control character could break the answer's lines, or the terminal.
    named = [item for item in items if item.type == "plain" and item.value.isprintable()]
    if shell == "bash":
        # Bash offers files by itself only where there is nothing else.
        paths = filter(str.isprintable, paths_from(typed)) if named and wants_files else ()
        answers = _for_bash([*(item.value for item in named), *paths], line.removesuffix(word), typed)
    else:
        answers = [f"{item.value}\t{item.help or ''}" for item in named]
    invocation.console.text("\n".join(["files" if wants_files else "none", *answers]))
    return FINE


def _candidates(invocation: Invocation, arguments: list[str], typed: str) -> Items:
    if "--" in arguments:
        return [CompletionItem(typed, "file")]
    for flag, value in pairwise([*arguments, ""]):
        if flag.partition("=")[0] == "--db":
            invocation.database = Path(flag.partition("=")[2] or value).expanduser()
    front_end = commands if "--cli" in arguments else launcher
    arguments = [argument for argument in arguments if argument != "--cli"]
    return ShellComplete(front_end, {"obj": invocation}, "coco-mcp", "").get_completions(arguments, typed)


def _split(line: str) -> tuple[list[str], str]:
    """Return the words up to the cursor, and the quote that is open there."""
    for quote in _SPECIAL:
        try:
            # The letter keeps an empty last word, and ends a dangling backslash.
            *words, last = shlex.split(f"{line}x{quote}")
            return [*words, last[:-1]], quote
        except ValueError:
            continue
    return [""], ""


def _for_bash(names: list[str], kept: str, typed: str) -> list[str]:
    """Bash replaces only the part of a word after a colon, `=` or open quote, and quotes nothing."""
    words, quote = _split(kept)
    start = re.sub("^--[^=]*=", "", words[-1]) if typed.startswith("--") else words[-1]
    return [_quoted(name.removeprefix(start), quote) for name in names]


def _quoted(text: str, quote: str) -> str:
    text = re.sub(_SPECIAL[quote], rf"{quote}\\\g<0>{quote}", text)
    # Readline takes a quote at either end for the word's own.
    return quote * text.startswith(quote) + text + quote * text.endswith(quote)
