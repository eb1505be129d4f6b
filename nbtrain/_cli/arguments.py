"""The commands and their options."""

import argparse
import re
from collections.abc import Callable, Mapping
from importlib.metadata import version
from typing import Any, NoReturn

from nbtrain._fitting.config import FIT_FLAGS

_DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " ", "bar": "|"}
_COLUMNS = "A column, COL, is a name, a number from 1, or a range such as 2-5."


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"nbtrain: error: {message} (see {self.prog} --help)\n")


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="nbtrain", description="From a table to a small network, and on to C.")
    parser.add_argument("--version", action="version", version=f"nbtrain {version('nbtrain')}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, (usage, summary, add_arguments) in _COMMANDS.items():
        epilog = None if name == "export" else _COLUMNS
        usage = f"%(prog)s {usage} [options]"
        add_arguments(
            commands.add_parser(name, help=summary, description=summary, usage=usage, epilog=epilog)
        )
    return parser


def _add_fit_arguments(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("file", metavar="FILE", help="text, a workbook or Parquet; - is standard input")
    add("--target", required=True, **_make_column_options("what to predict"))
    add("--inputs", **_make_column_options("by default, all the other columns"))
    add("--out", metavar="MODEL", required=True, help="the JSON file to write")
    add("--plot", metavar="PICTURE", nargs="?", const=True, help="draw a report, by default in PNG")
    add(
        "--holdout",
        metavar="FRACTION",
        type=float,
        default=0.2,
        help="to check on (0.2); 0 for none",
    )
    _add_table_arguments(command, "drop rows with a missing or non-numeric cell, and say how many")

    add = command.add_argument_group("training, as for nbtrain.fit").add_argument
    add("--task", choices=["auto", "regress", "classify"], default="auto", help="words classify")
    add("--hidden", metavar="N", type=int, nargs="+", help="neurons in each layer; 0 is linear")
    add("--weights", metavar="COL", help="the weight of each row")
    add("--start", metavar="MODEL", help="a model to recalibrate")
    add("--bypass", action=argparse.BooleanOptionalAction, help="a linear term beside the networks")
    for name, flag in FIT_FLAGS.items():
        option, parse = f"--{name.replace('_', '-')}", _allow_keywords(flag.parse, flag.keywords)
        add(option, metavar=flag.metavar, type=parse, default=argparse.SUPPRESS, help=flag.help)


def _add_predict_arguments(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("model", metavar="MODEL")
    add("file", metavar="FILE", help="text, a workbook or Parquet; - is standard input")
    add(
        "--inputs", **_make_column_options("in the model's order; by default, those with its names")
    )
    add(
        "--interval", metavar="LEVEL", type=float, nargs="?", const=0.95, help="add its ends (0.95)"
    )
    add("--proba", action="store_true", help="add the probability of each class")
    _add_table_arguments(
        command, "leave the prediction blank for a row with a missing or non-numeric cell"
    )


def _add_export_arguments(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("model", metavar="MODEL")
    add("--out", metavar="DIR", required=True, help="the directory for NAME.h and NAME.c")
    add("--format", default="c", help="the output format (c)")
    add("--name", default=argparse.SUPPRESS, help="of the files, and as in NAME_predict (net)")
    add(
        "--precision",
        choices=["float32", "float64"],
        default=argparse.SUPPRESS,
        help="of the C code (float32)",
    )


def _add_table_arguments(command: argparse.ArgumentParser, drop_help: str) -> None:
    add = command.add_argument_group("reading the table").add_argument
    add("--drop-missing", action="store_true", help=drop_help)
    add("--missing", metavar="VALUE", action="append", default=[], help="a code: --missing=-999")
    add("--encoding", help="of a text file, such as cp1252 or utf-16 (utf-8)")
    add(
        "--delimiter",
        type=_allow_keywords(parse_character, _DELIMITERS),
        help="comma, semicolon, tab, space...",
    )
    add("--decimal", metavar="MARK", type=parse_decimal_mark, help="point or comma")
    add(
        "--header",
        metavar="LINE",
        type=_allow_keywords(int, {"none": 0}),
        help="of the names, or none",
    )
    add("--lines", metavar="FIRST-LAST", type=parse_line_range, help="of the rows: 5-40, or 5-")
    add("--sheet", help="of a workbook: its name or number")


def _make_column_options(text: str) -> dict[str, Any]:
    return {"metavar": "COL", "nargs": "+", "action": "extend", "help": text}


def _allow_keywords(
    parse: Callable[[str], Any], keywords: Mapping[str, Any]
) -> Callable[[str], Any]:
    def parse_or_look_up(text: str) -> Any:
        return keywords[text.lower()] if text.lower() in keywords else parse(text)

    expected = [parse.__name__.removeprefix("parse_"), *keywords]
    parse_or_look_up.__name__ = " or ".join(expected)  # for argparse's message
    return parse_or_look_up


def parse_character(text: str) -> str:
    if len(text) != 1 or text in '"\r\n':
        raise ValueError(text)
    return text


def parse_line_range(text: str) -> range:
    match = re.fullmatch("([1-9][0-9]{0,14})-([0-9]{0,15})", text)
    if not (lines := match and range(int(match[1]), int(match[2] or 10**15) + 1)):
        raise argparse.ArgumentTypeError(f"it must be a range such as 5-40 or 5-, not {text!r}")
    return lines


def parse_decimal_mark(text: str) -> str:
    if text not in ("point", "comma", ".", ","):
        raise argparse.ArgumentTypeError(f"it must be point or comma, not {text!r}")
    return "." if text in ("point", ".") else ","


_COMMANDS = {
    "fit": (
        "FILE --target COL [COL ...] --out MODEL",
        "Fit a model to a table, and check it on rows that it has not seen.",
        _add_fit_arguments,
    ),
    "predict": (
        "MODEL FILE",
        "Write a row of predictions for each row of a table, as CSV.",
        _add_predict_arguments,
    ),
    "export": (
        "MODEL --out DIR",
        "Write a model as a C99 header and source file.",
        _add_export_arguments,
    ),
}
