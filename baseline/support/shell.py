"""Quoting the command lines that we print for users to paste, and splitting those that users give us."""

import os
import re
import shlex
import sys
from collections.abc import Iterable

_WINDOWS = sys.platform == "win32"
_BARE_ON_WINDOWS = re.compile(r"(?!-\w*[.:])[\w./\\:=+-]+", re.ASCII)
_SPECIAL_ON_WINDOWS = '"%!$`\u201c\u201d\u201e'  # between double quotes, to cmd or to PowerShell
_ESCAPE = re.compile(r"\\(?:[tnr]|x[0-9a-f]{2}|u[0-9a-f]{4}|U000[0-9a-f]{5}|U0010[0-9a-f]{4})")


def command_line(words: Iterable[str], *, windows: bool = _WINDOWS) -> str:
    """Join arguments into a command line, quoted for this system's shells."""
    return " ".join(map(_quote_for_windows if windows else _quote_for_posix, words))


def _quote_for_posix(word: str) -> str:
    if word.isprintable():
        return shlex.quote(word)
    # A tab or a no-break space would not survive being shown and copied.
    return "$'" + "".join(c if c.isprintable() and c not in "\\'" else _octal(c) for c in word) + "'"


def _octal(character: str) -> str:
    return "".join(f"\\{byte:03o}" for byte in os.fsencode(character))


def _quote_for_windows(word: str) -> str:
    """Quote an argument for both cmd and PowerShell, by doubling each quote and the backslashes before it."""
    if _BARE_ON_WINDOWS.fullmatch(word):
        return word
    return '"' + re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""') + '"'


def escape_name(name: str, *, windows: bool = _WINDOWS) -> str:
    """Return a case's name for --case, with Python escapes for characters that some shell would alter in quotes."""
    special = _SPECIAL_ON_WINDOWS if windows else ""
    if name.isprintable() and not any(c in special for c in name):
        return name
    return "".join(f"\\x{ord(c):02x}" if c in special + "\\" and c.isascii() else _escaped(c, special) for c in name)


def _escaped(character: str, special: str) -> str:
    return character if character.isprintable() and character not in special else ascii(character)[1:-1]


def unescape_name(text: str) -> str:
    """Undo `escape_name`."""
    return _ESCAPE.sub(lambda match: match[0].encode().decode("unicode_escape"), text)


def split_command(text: str, *, windows: bool = _WINDOWS) -> list[str]:
    """Split a command line into arguments. On Windows a backslash is literal. Raises ValueError for an open quote."""
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if windows:
        lexer.escape = ""
    return list(lexer)
