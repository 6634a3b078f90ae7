"""Mended scripts, with real shells as the judge."""

import random
import re
import subprocess
from pathlib import Path

import pytest

from generator.vendoring.paths.quoting import Quoting, ShellScript
from generator.vendoring.paths.shell_scripts import finding_its_root
from tests.support.sdks import write

# Each reads the file at @.
CERTAIN = [
    "cat @",
    "cat '@'",
    'cat "@"',
    "echo \"`cat '@'`\"",
    "echo `cat @`",
    "echo \"$(case a in a) cat '@';; esac)\"",
    'echo "$(case a in (b) ;; (a) cat @;; esac) it\'s"',
    'cat "${unset:-@}"',
    "cat ${unset:-@}",
    'cat "${unset:-"@"}"',
    'while read -r p; do cat "$p"; done <<-END\n\t@\n\tEND',
    "cat <<END\nit's \"$(cat '@')\nEND",
    "cat <<A; cat <<'B'\n`cat @`\nA\n\"'\nB",
    "awk 'BEGIN {\n getline n < \"@\"; print n }'",
    "(cat @)",
    'echo "$(dirname "$0")" $0 >/dev/null; cat @',
]
UNCERTAIN = ["sh <<'END'\ncat @\nEND", "sh <<\\END\ncat @\nEND", "cat \\@", "echo `cat \\\\@`"]
# Each has something that could be taken for the start of a quotation, or for its end.
DISTRACTIONS = [
    "n=$((1<<2))",
    "n=$(( (1 << 2) + (3) ))",
    "cat <<END-OF-HELP\nit's\nEND\nEND-OF-HELP",
    'cat <<"A B"\n`\nA B',
    ": # it's",
    "echo a\\ #\\' `echo`#",
    "echo a#\\' $# ${#n} \\\"",
    "echo \"it's #\" '\"'",
    "echo ${n:- #} case in esac",
    'echo ${1+"$@"} "\\"" "\\\\"',
    "f() { case $1 in ')') ;; \\() ;; esac; }",
    "echo `echo \\`echo a\\``",
    "n=$(echo a # it's )\n)",
]
ONLY_IN_BASH = ["a=$'it\\'s'", "((n = 16#f << 2))", 'cat <<<"it\'s"', "a=(1 ')' 3)", "cat <(echo)"]
WRAPPINGS = ["%s", "if true; then\n%s\nfi", "(\n%s\n)", 'echo "$(\n%s\n)"', "g() {\n%s\n}; g"]
BAKED = "/opt/acme/db"


def mended(text):
    """The script for a package, or None if it has a path that is not certain."""
    script = ShellScript(text)
    quotings = {
        found.start(): script.quoting_at(found.start()) for found in re.finditer(BAKED, text)
    }
    if Quoting.UNCERTAIN in quotings.values():
        return None
    return finding_its_root(re.sub(BAKED, lambda at: quotings[at.start()].value + "/db", text), ".")


def output(shell, path, text):
    done = subprocess.run([shell, write(path, text)], capture_output=True, text=True, check=False)
    return done.returncode, done.stdout


@pytest.mark.parametrize("shell", ["dash", "bash"])
def test_a_mended_script_prints_what_the_vendors_did(shell):
    vendors = write("vendor/db", "42\n").absolute()
    write("it's a package/db", "42\n")
    distractions = DISTRACTIONS + (ONLY_IN_BASH if shell == "bash" else [])
    chance = random.Random(1)
    for _ in range(60):
        lines = chance.sample(CERTAIN, 2) + chance.sample(distractions, 3)
        chance.shuffle(lines)
        body = "\n".join(chance.choice(WRAPPINGS) % line for line in lines)
        text = "#!/bin/sh\n" + re.sub(r"(?<!\$)@", BAKED, body) + "\n"
        before = output(shell, "vendor/run", text.replace(BAKED, str(vendors)))
        assert before[1].count("42") == 2, text
        assert mended(text), text
        assert output(shell, Path("it's a package/run"), mended(text)) == before, text


@pytest.mark.parametrize(
    "text",
    [
        *UNCERTAIN,
        "cat $'@'",
        "cat \"${unset:-'@'}\"",
        "cat @; echo 'unfinished",
        "cat @ <<END",
        '""":"\nexec python3 "$0" "$*"\n"""\nprint(open(\'@\').read())',
        '# \\\nexec tclsh "$0"\nputs [open @]',
        "eval 'exec perl -x $0 $*'\nprint '@';",
        'cat @; tail -n +4 "$0" | tar x\nexit',
    ],
)
def test_what_is_not_certain_is_not_mended(text):
    assert mended("#!/bin/sh\n" + text.replace("@", BAKED) + "\n") is None
