"""The hand-written C in c/: templates, and the support code of the transpiled kernels."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path
from string import Template

from nbtrain._export.transpiler.formatting import render_lines

TEMPLATE_DIRECTORY = Path(__file__).with_name("c")

# In the headers: any comment, a line that gives a name, and any body
_DEFINITION = re.compile(
    r"\n?(?:^/\*(?s:(?!\*/).)*\*/\n)?"
    r"^(?:#define |static \w+ \w+ |typedef .* (?=\w+;))(\w+).*\n"
    r"(?:{\n(?s:.*?)^}\n)?",
    re.MULTILINE,
)


def read_template(file: str) -> str:
    return (TEMPLATE_DIRECTORY / file).read_text("utf-8")


def fill_template(file: str, **parts: str | Iterable[str]) -> str:
    """Substitute text, or lines of C, for each $name in the template `file`."""
    texts = {k: v if isinstance(v, str) else render_lines(v).rstrip() for k, v in parts.items()}
    return Template(read_template(file)).substitute(texts)


def find_defined_names(definitions: str) -> set[str]:
    return set(_DEFINITION.findall(definitions))


def find_reserved_names() -> set[str]:
    return find_defined_names(read_template("support.h") + read_template("lanes.h"))


def select_definitions(definitions: str, code: str, excluded: Collection[str] = ()) -> str:
    """Return those of the hand-written `definitions` that `code` uses, directly or not."""
    selected = ""
    for match in reversed([*_DEFINITION.finditer(definitions)]):
        if match[1] not in excluded and re.search(
            rf"\b{match[1]}\b", re.sub(r"/\*(?s:.*?)\*/", "", selected + code)
        ):
            selected = match[0] + selected
    return selected
