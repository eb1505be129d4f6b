"""Formats C: numbers, strings, comments and long lines."""

import math
import re
import textwrap
from collections.abc import Iterable

LINE_WIDTH = 100
INDENT = "    "

# Of C and C++
KEYWORDS = frozenset(
    re.findall(
        r"\w+",
        """auto bool break case catch char class const continue default delete do double else enum
        explicit extern false float for friend goto if inline int long namespace new operator
        private protected public register restrict return short signed sizeof static struct switch
        template this throw true try typedef union unsigned using virtual void volatile while""",
    )
)

# Where a line may break, best first. A break replaces the space that opens the match.
_BREAKS = [r"(?<=[,;]) ", r" [?:] ", r" \|\| ", r" && ", r" [<>=!]= | [<>] ", r" [-+] ", r" [*/] "]


def format_number(value: float) -> str:
    """Return a literal that parses to exactly `value`."""
    if isinstance(value, int):
        return str(int(value))
    if math.isfinite(value):
        return str(value)
    return "NAN" if math.isnan(value) else "INFINITY" if value > 0 else "-INFINITY"


def quote_string(text: str, *, readable: bool = False) -> str:
    """Return a literal of `text` in UTF-8, which is also safe inside a comment.

    It is ASCII, unless `readable` is set.
    """

    def escape_character(character: str) -> str:
        if character in '"\\?':  # two question marks can open a trigraph
            return "\\" + character
        if character.isprintable() and (readable or character.isascii()):
            return character
        return "".join(f"\\{byte:03o}" for byte in character.encode(errors="surrogatepass"))

    return '"' + re.sub(r"(?<=\*)/|/(?=\*)", r"\\057", "".join(map(escape_character, text))) + '"'


def format_comment(text: str) -> list[str]:
    lines = re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", text).split("\n")
    if len(lines) == 1:
        return [f"/* {lines[0]} */"]
    return [f"/* {lines[0]}", *(f" * {line}".rstrip() for line in lines[1:]), " */"]


def format_initializer(items: Iterable[str]) -> list[str]:
    """Return the lines inside an initialiser."""
    return indent_lines(
        textwrap.wrap(", ".join(items) + ",", LINE_WIDTH - 8, break_on_hyphens=False)
    )


def indent_lines(lines: Iterable[str]) -> list[str]:
    return [INDENT + line if line and not line.startswith("#") else line for line in lines]


def join_definitions(definitions: Iterable[list[str]]) -> list[str]:
    """Put a blank line before each, except between constants that are adjacent in the source."""
    lines: list[str] = []
    for definition in filter(None, definitions):
        is_adjacent = lines and all(part[-1].startswith("#define") for part in (lines, definition))
        lines += definition if is_adjacent or not definition[0] else ["", *definition]
    return lines


def wrap_line(line: str) -> list[str]:
    """Break a line of code to the width, at the shallowest nesting of parentheses."""
    margin = " " * (len(line) - len(line.lstrip()) + 2 * len(INDENT))
    lines = []
    while len(line) > LINE_WIDTH:
        breaks = [
            (line.count("(", 0, position) - line.count(")", 0, position), rank, -position)
            for rank, pattern in enumerate(_BREAKS)
            for position in (match.start() for match in re.finditer(pattern, line))
            if len(margin) + 8 < position <= LINE_WIDTH
        ]
        if not breaks:
            break
        position = -min(breaks)[2]
        lines.append(line[:position])
        line = margin + line[position + 1 :]
    return [*lines, line]


def render_lines(lines: Iterable[str]) -> str:
    """Join and wrap `lines`. A trailing comment that does not fit moves above its line."""
    result = []
    for line in lines:
        code, separator, comment = line.partition("  /* ")
        if len(line) <= LINE_WIDTH or line.lstrip().startswith(("/*", "* ")):
            result.append(line)
            continue
        if separator:
            result.append(f"{code[: len(code) - len(code.lstrip())]}/* {comment}")
        result += [code] if code.startswith("#") else wrap_line(code)
    return "\n".join(result) + "\n"
