"""A small shell script that runs a program of the package, wherever that is installed."""

import shlex

from generator.vendoring.folders import ROOT

# Through a link, a program would look for its files beside the link.
_SHELL_LAUNCHER = """\
#!/bin/sh
here=$0
if [ -L "$here" ]; then here=$(readlink -f "$here"); fi
case $here in */*) here=${{here%/*}} ;; *) here=. ;; esac
case $here in /*) ;; *) here=$PWD/$here ;; esac
{defaults}exec {program} "$@"
"""


def shell_launcher(paths: list[str], env: dict[str, str]) -> str:
    """A script that runs a program, perhaps on a file. Their paths start at its own folder.

    It sets those of conda's variables that are unset, for a user who has activated nothing.
    """
    defaults = "".join(
        f'[ -n "${{{name}+set}}" ] || export {name}={shell_word(value, "$here/..")}\n'
        for name, value in env.items()
    )
    words = [shell_word(f"{ROOT}/{path}", "$here") for path in paths]
    return _SHELL_LAUNCHER.format(defaults=defaults, program=" ".join(words))


def shell_word(value: str, root: str) -> str:
    """A value as one word of the shell. `root` is an expression for ROOT."""
    parts = [shlex.quote(part) if part else "" for part in value.split(ROOT)]
    return f'"{root}"'.join(parts) or "''"
