"""Reads a shell script far enough to know where a variable can stand for a path, and how.

Whatever is not understood is uncertain, and is never changed.
"""

import re
import shlex
from bisect import bisect
from enum import Enum

_EXPANSIONS = r"\\.|\$\$|\$\(\(?|\$\{|`"
_IN_TEXT = re.compile(_EXPANSIONS + '|"', re.DOTALL)
_IN_BRACES = re.compile(_EXPANSIONS + """|["'}]""", re.DOTALL)
_COMMENT = r"(?<![^\s;&|(])(?<!\\[^\n])#"
_KEYWORD = r"\b(?:case|esac)(?![^\s;)&|])"
_IN_COMMANDS = re.compile(
    rf"""{_EXPANSIONS}|\$'|<<<|<<|\(\(|["'()\n]|{_COMMENT}|{_KEYWORD}""", re.DOTALL
)
_BEFORE_COMMAND = re.compile(r"(^|[;&|({!)]|\b(if|then|elif|else|while|until|do))[ \t]*\Z")
_DELIMITER = re.compile(r"""(?P<tabs>-?)[ \t]*(?P<word>([^\s;&|<>()'"`]|'[^'\n]*'|"[^"\n]*")+)""")
_REST_OF = {
    "'": re.compile(r"[^']*'"),
    "$'": re.compile(r"(\\.|[^'\\])*'", re.DOTALL),
    "`": re.compile(r"(\\.|[^`\\])*`", re.DOTALL),
    "#": re.compile(r".*"),
}
_REST_OF_PLAIN_QUOTATION = re.compile(r"""[^'"$`}\\]*'""")
_FUNCTION = re.compile(r"^[ \t]*(?:function )?([\w-]+) ?\(\)", re.MULTILINE)
# A command that is given the script's own file, and those that need only its name or run it.
_OWN_FILE = re.compile(r"""[\s<](?P<word>"?\$\{?(0|BASH_SOURCE(\[0\])?)\}?"?)(?![^\s;)|&`])""")
_TAKE_A_NAME = (
    r"basename|dirname|readlink|realpath|echo|printf|case|test|\[\[?|ls|which|type|command|expr"
    r"|(ba|da|k|z)?sh|exec(?= (-a )?$)|sudo"
)


class Quoting(Enum):
    """A kind of place in a script, and how the variable for the root is written there."""

    NONE = '"${_sdk_root}"'
    DOUBLE = "${_sdk_root}"  # Or a here-document that is expanded.
    SINGLE = """'"${_sdk_root}"'"""
    COMMENT = "needs no change"
    UNCERTAIN = "cannot be changed"

    def literal(self, path: str) -> str:
        """A path as it must be written here, if it is to stay one word and plain text."""
        if self == Quoting.NONE and path:
            return shlex.quote(path)
        if self == Quoting.DOUBLE:
            return re.sub(r'[\\"$`]', r"\\\g<0>", path)
        return path.replace("'", "'\\''") if self == Quoting.SINGLE else path


class _UnreadableError(Exception):
    """A quote, a bracket or a here-document does not end as it must in every shell."""


class ShellScript:
    """Knows how each part of a shell script is quoted."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._at = 0
        self._starts: list[int] = []
        self._quotings: list[Quoting] = []
        try:
            self._commands(len(text))
            is_certain = "\0" not in text and not self._reads_itself()
        except (_UnreadableError, RecursionError):
            is_certain = False
        if not is_certain:
            self._starts, self._quotings = [0], [Quoting.UNCERTAIN]

    def quoting_at(self, position: int) -> Quoting:
        quoting = self._quotings[bisect(self._starts, position) - 1]
        is_escaped = self._text.endswith(("\\", "$"), 0, position)
        return Quoting.UNCERTAIN if is_escaped and quoting != Quoting.COMMENT else quoting

    def _reads_itself(self) -> bool:
        """Such a script is partly in another language, or counts its own lines."""
        harmless = "|".join([_TAKE_A_NAME, *_FUNCTION.findall(self._text)])
        takes_a_name = re.compile(rf"(^|[\s(`/])({harmless})\s([^;|&]|>&)*$")
        for use in _OWN_FILE.finditer(self._text):
            before = self._line_before(use.start("word"))
            is_run = self.quoting_at(use.start()) == Quoting.NONE or before.startswith("eval ")
            if is_run and not (_BEFORE_COMMAND.search(before) or takes_a_name.search(before)):
                return True
        return False

    def _commands(self, end: int, closer: str = "", *, is_arithmetic: bool = False) -> None:
        """Read up to `closer`, or if there is none, to `end`."""
        documents: list[re.Match[str]] = []  # They start after the end of the line.
        open_cases = 0  # In these, a bracket ends a pattern.
        while token := self._next(_IN_COMMANDS, Quoting.NONE, end):
            if token == closer and not open_cases:
                break
            if token in ("case", "esac"):
                if _BEFORE_COMMAND.search(self._line_before(self._at - len(token))):
                    open_cases += 1 if token == "case" else -1
            elif token == "<<" and not is_arithmetic:
                documents.append(self._take(_DELIMITER, Quoting.UNCERTAIN, end))
            elif token == "\n":
                while documents:
                    self._document(documents.pop(0), end)
            elif token == "#" and not is_arithmetic:
                self._take(_REST_OF[token], Quoting.COMMENT, end)
            elif token == "(":
                self._commands(end, ")", is_arithmetic=is_arithmetic)
            elif token == ")" and not open_cases:
                raise _UnreadableError
            else:
                self._nested(token, Quoting.NONE, end)
        if token != closer or documents or open_cases:
            raise _UnreadableError

    def _nested(self, token: str, outside: Quoting, end: int) -> None:
        """Read the quotation or the expansion that a token opens, if it opens one."""
        if token == "'" and outside == Quoting.DOUBLE:  # Shells disagree on "${name:-'text'}".
            self._take(_REST_OF_PLAIN_QUOTATION, Quoting.UNCERTAIN, end)
        elif token == "'":
            self._take(_REST_OF[token], Quoting.SINGLE, end)
        elif token == "$'":
            self._take(_REST_OF[token], Quoting.UNCERTAIN, end)
        elif token == '"':
            self._until('"', _IN_TEXT, Quoting.DOUBLE, end)
        elif token == "${":
            self._until("}", _IN_BRACES, outside, end)
        elif token in ("$((", "(("):
            self._at -= 1
            self._commands(end, ")", is_arithmetic=True)
        elif token == "$(":
            self._commands(end, ")")
        elif token == "`":
            quoted = self._take(_REST_OF[token], Quoting.UNCERTAIN, end)
            if "\\" not in quoted[0]:  # Backslashes are removed before the commands are read.
                self._at = quoted.start()
                self._commands(quoted.end() - 1)
                self._at = quoted.end()

    def _until(self, closer: str, tokens: re.Pattern[str], quoting: Quoting, end: int) -> None:
        while (token := self._next(tokens, quoting, end)) != closer:
            if not token:
                raise _UnreadableError
            if closer or token != '"':  # In a here-document, a quote is plain text.
                self._nested(token, quoting, end)

    def _document(self, delimiter: re.Match[str], end: int) -> None:
        word = re.sub(r"""['"\\]""", "", delimiter["word"])
        indent = r"\t*" if delimiter["tabs"] else ""
        lines = re.compile(rf"(?P<body>.*?)^{indent}{re.escape(word)}$", re.DOTALL | re.MULTILINE)
        document = self._take(lines, Quoting.UNCERTAIN, end)
        if word == delimiter["word"]:  # With no quote in its delimiter, it is expanded.
            self._at = document.start()
            self._until("", _IN_TEXT, Quoting.DOUBLE, document.end("body"))
            self._at = document.end()

    def _next(self, tokens: re.Pattern[str], quoting: Quoting, end: int) -> str:
        """Pass over text that is quoted so, and then a token. It is empty at the end."""
        self._mark(quoting)
        token = tokens.search(self._text, self._at, end)
        self._at = token.end() if token else end
        return token[0] if token else ""

    def _take(self, pattern: re.Pattern[str], quoting: Quoting, end: int) -> re.Match[str]:
        self._mark(quoting)
        if (taken := pattern.match(self._text, self._at, end)) is None:
            raise _UnreadableError
        self._at = taken.end()
        return taken

    def _mark(self, quoting: Quoting) -> None:
        self._starts.append(self._at)
        self._quotings.append(quoting)

    def _line_before(self, position: int) -> str:
        return self._text[self._text.rfind("\n", 0, position) + 1 : position]
