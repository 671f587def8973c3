"""`relayctl completion`. The script holds every word, so Tab starts no Python, and under Compose no container."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Literal

import typer

from .main import typer_app
from .table import COMMANDS

Words = tuple[str, ...]
# Each script follows the typed words down the tree. Where it has nothing to offer, the shell offers files.
WALK = """\
_relayctl_words() {
    case "$1" in
%s
    *) return 1 ;;
    esac
}
_relayctl_offer() { # the word at the cursor, then those before it
    local typed=$1 at=relayctl word all
    shift
    for word in "$@"; do if _relayctl_words "$at $word"; then at="$at $word"; fi; done
    _relayctl_words "$at"
    case " $all " in *" ${word-} "*) [[ $typed == -* ]] || return 0 ;; esac
    for word in $(echo "$all"); do
        if [[ $word == "$typed"* && ( $typed == -* || $word != -* ) ]]; then echo "$word"; fi
    done
}
"""
BASH = """\
_relayctl() { COMPREPLY=($(_relayctl_offer "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[@]:1:COMP_CWORD-1}")); }
complete -o default -F _relayctl relayctl"""
ZSH = """\
_relayctl() { compadd -- $(_relayctl_offer "$PREFIX" "${(@)words[2,CURRENT-1]}") || _files; }
compdef _relayctl relayctl"""
FISH = """\
function _relayctl_words
    switch $argv[1]
%s
    case '*'; return 1
    end
end
function _relayctl
    set -l at relayctl
    set -l before (commandline -opc)
    for word in $before[2..]
        _relayctl_words "$at $word" >/dev/null; and set at "$at $word"
    end
    set -l all (_relayctl_words $at | string split ' ')
    if string match -q -- '-*' (commandline -ct)
        string match -- '-*' $all
    else if contains -- $before[-1] $all; or not string match -v -- '-*' $all
        __fish_complete_path (commandline -ct)
    end
end
complete -c relayctl -f -a '(_relayctl)'"""


def completion(shell: Literal["bash", "zsh", "fish"]) -> None:
    """Print Tab completion. Save it to a file that your shell reads, and again after an upgrade.

    \b
    relayctl completion bash > ~/.relayctl.bash  # in ~/.bashrc: . ~/.relayctl.bash
    relayctl completion zsh > ~/.relayctl.zsh    # in ~/.zshrc, after compinit: . ~/.relayctl.zsh
    relayctl completion fish > ~/.config/fish/completions/relayctl.fish
    """
    rows = {" ".join(["relayctl", *path]): " ".join(sorted(words)) for path, words in _tree().items()}
    if shell == "fish":
        print(FISH % "\n".join(f"    case '{path}'; echo '{words}'" for path, words in rows.items()))
    else:
        cases = "\n".join(f"    '{path}') all='{words}' ;;" for path, words in rows.items())
        print(WALK % cases + (BASH if shell == "bash" else ZSH))


def walk() -> Iterator[tuple[Words, Any]]:
    """Every group and command that Typer serves and does not hide, with the words that lead to it."""
    from .account.about import MANAGEMENT

    def under(path: Words, group: Any) -> Iterator[tuple[Words, Any]]:
        for name, command in getattr(group, "commands", {}).items():
            if not command.hidden:
                yield (*path, name), command
                yield from under((*path, name), command)

    yield from under((), typer.main.get_command(typer_app("", [name for name in COMMANDS if name != "account"])))
    modules = [name.replace("-", "_") for name in MANAGEMENT]
    yield from under(("account",), typer.main.get_command(typer_app("account", modules)))


def _tree() -> dict[Words, set[str]]:
    from relay.settings import Settings

    from .account import commands, flags

    tree: dict[Words, set[str]] = defaultdict(lambda: {"--help"})
    for path, command in walk():
        for each in command.params:
            if each.param_type_name == "argument":
                tree[path].update(map(str, each.type_descriptor.choices or ()))
            elif not each.hidden:
                tree[path].update(each.opts, each.secondary_opts)
        tree[path].add("--help")
    for words, action in commands.all_commands().items():
        tree["account", *words].update(map(flags.dashed, flags.flags_of(action) | commands.GLOBAL))
    for verb in ("get", "set", "unset"):
        tree["config", verb].update(Settings.model_fields)
    for path in list(tree):
        for depth, word in enumerate(path):
            tree[path[:depth]].add(word)
    tree[()].add("--version")
    # A shell runs this text, so only plain words go into it.
    plain = re.compile(r"[\w.-]+", re.ASCII).fullmatch
    return {path: set(filter(plain, words)) for path, words in sorted(tree.items()) if all(map(plain, path))}
