"""The transpiler rejects code outside the subset, and its C matches Python."""

import ctypes
import importlib.util
import itertools
import math
import textwrap

import numpy as np
import pytest

from nbtrain._export.templates import find_reserved_names, read_template
from nbtrain._export.transpiler import SubsetError, Unit
from nbtrain._export.transpiler.formatting import join_definitions, render_lines
from perf.c_library import Vector
from tests.export.tools import STRICT_FLAGS, require_programs, run_checked

PREAMBLE = """
from __future__ import annotations
import math
from enum import IntEnum
from typing import NamedTuple
import numpy as np
from numpy import sum as total_of
from nbtrain.kernels._jit.intrinsics import select_by_precision, as_matrix
from nbtrain.kernels._jit.types import Record
"""
DEFINITIONS = """
DOWN = -1
SUM = select_by_precision(DOWN + 4, DOWN + 5)
TABLE = np.array([0.5, 1.5])
class Mood(IntEnum):
    CALM = 0
    CROSS = CALM + 1
class Pair(NamedTuple):
    values: ConstVector
    count: int
"""


def transpile_module(directory, text, public=()):
    """Return the module defined by `text`, and its C source."""
    path = directory / "trial.py"
    path.write_text(PREAMBLE + textwrap.dedent(text), "utf-8")
    spec = importlib.util.spec_from_file_location("trial", path)
    module = importlib.util.module_from_spec(spec)
    module.helper = module.inlined = lambda function: function
    spec.loader.exec_module(module)
    unit = Unit([module], public, find_reserved_names(), public)
    for name in unit.definitions:
        unit.resolve_symbol(name)
    return module, render_lines(
        join_definitions(fragment.interface + fragment.code for fragment in unit.fragments)
    )


def compile_module(directory, text):
    """Return the module defined by `text`, and its compiled C function `f`."""
    module, code = transpile_module(directory, text, public={"f"})
    includes = "".join(f"#include <{name}.h>\n" for name in ("math", "stdbool", "stddef", "stdint"))
    support = read_template("types.h") + read_template("support.h")
    start = f"{includes}#define NB_BY_REAL(a, b) a\n{support}"
    (directory / "f.c").write_text(start + code, "utf-8")
    run_checked(
        directory,
        "gcc",
        *STRICT_FLAGS,
        "-Wno-unused",
        "-shared",
        "-fPIC",
        "f.c",
        "-o",
        "f.so",
        "-lm",
    )
    return module, ctypes.CDLL(str(directory / "f.so")).nb_f


def assert_refused(directory, text, reason):
    """Assert that SubsetError matches `reason` and names the line marked "# here"."""
    with pytest.raises(SubsetError, match=reason) as caught:
        transpile_module(directory, text)
    lines = (directory / "trial.py").read_text("utf-8").splitlines()
    [line] = [n for n, code in enumerate(lines, 1) if code.endswith("# here")]
    assert str(caught.value).startswith(f"{directory / 'trial.py'}:{line}: ")


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("for v in a: break", "statement is outside"),
        ("while n > 0:  # here\n n -= 1\nelse: n = 1", "statement is outside"),
        ("assert n > 0", "statement is outside"),
        ("a[0] = b = n + 1", "statement is outside"),
        ("n //= 2", "statement is outside"),
        ("return", "statement is outside"),
        ("return a[0], a[1]", "outside the subset"),
        ("b = [1]", "outside the subset"),
        ("b = 'text'", "outside the subset"),
        ("b = a[0] ** 2", "outside the subset"),
        ("b = 0 < n < 2", "outside the subset"),
        ("b = max(n, 1, key=abs)", "outside the subset"),
        ("b = m[:, 0]", "outside the subset"),
        ("b = a[::2]", "outside the subset"),
        ("b = a[0, 1]", "outside the subset"),
        ("b = n[0]", "not an array"),
        ("b = a[-1]", "negative"),
        ("b = a[:-1]", "negative"),
        ("b = a[0.0]", "must be nb_int"),
        ("a[:] = a", "cannot be assigned"),
        ("c[0] = 1.0", "cannot be assigned"),
        ("m[0][1] = 1.0", "cannot be assigned"),
        ("a = c", "must be nb_Vector"),
        ("b = a + a", "must be nb_int"),
        ("b = n / 2", "real operand"),
        ("n /= 2", "real operand"),
        ("b = a[0] // 2", "need integers"),
        ("b = n + (n > 0)", "must be nb_int, not bool"),
        ("if n: return 1", "must be bool"),
        ("b = n > 0 and n", "must be bool"),
        ("return a[0]", "must be nb_int"),
        ("b = 0\nb += a[0]  # here", "two types"),
        ("b = 0.0\nb = n  # here", "two types"),
        ("if n > 0: b = 0\nb = 1.0  # here", "two types"),
        ("if n > 0: b = a\nelse: b = c  # here", "two types"),
        ("b = 0\nb = wide  # here", "must be nb_int"),
        ("b = 0\nb += wide  # here", "two types"),
        ("b = Mood.CALM\nb = -5  # here", "must be nb_Mood"),
        ("if n > 0: b = Pair(a, n)  # here\nelse: b = Pair(a, 0)", "cannot hold"),
        ("b = a[DOWN]", "negative"),
        ("b = 1 if n > 0 else 0.5", "one type"),
        ("if n > 0: b = 1\nreturn b  # here", "may be unset"),
        ("for i in range(n): a[i] = 0\nreturn i  # here", "may be unset"),
        ("for i in range(n):\n i = 0  # here", "cannot be assigned"),
        ("for n in range(3): break", "new name"),
        ("for i in range(0, 9, n): n += 1", "its own step"),
        ("b = broadcast(1.0) * 2.0", "must be Lanes"),
        ("b = broadcast(1.0) / broadcast(2.0)", "real operand"),
        ("b = broadcast(1.0) > broadcast(2.0)", "must be nb_int"),
        ("b = np.sum(a)", "no such call"),
        ("b = math.cos(1.0)", "no such call"),
        ("b = math.sqrt(1.0, 2.0)", "takes 1"),
        ("b = total_of(a)", "not from the kernels"),
        ("b = a.size", "not a field"),
        ("double = 1.0", "cannot be used in C"),
        ("slice = 1.0", "cannot be used in C"),
        ("μ = 1.0", "cannot be used in C"),
    ],
)
def test_a_statement_outside_the_subset_is_refused_at_its_line(body, reason, tmp_path):
    head = (
        "@helper\ndef f(a: Vector, c: ConstVector, m: ConstMatrix, n: int, wide: Int64) -> int:\n"
    )
    marked = body if "# here" in body else body + "  # here"
    assert_refused(tmp_path, DEFINITIONS + head + textwrap.indent(marked, "    "), reason)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("def f() -> int: return 1  # here", "decorators"),
        ("@helper\ndef f(n) -> int: return 1  # here", "no type"),
        ("@helper\ndef f(n: int): return 1  # here", "result type"),
        ("@helper\ndef f(n: int = 1) -> int: return 1  # here", "plain parameters"),
        ("@helper\ndef f(*n: int) -> int: return 1  # here", "plain parameters"),
        ("@helper\ndef f(n: str) -> int: return 1  # here", "not a type of the subset"),
        ("@helper\ndef f(a: Vector) -> Vector: return a  # here", "returns a number"),
        (
            "@helper\ndef f() -> int: return g()  # here\n@helper\ndef g() -> int: return f()",
            "recurses",
        ),
        ("N = 1\nN = 2  # here", "already has the name"),
        ("N = 1\nN += 1  # here", "only import and define"),
        ("min = 1  # here", "already has the name"),
        ("T = np.array([[1.0]])  # here", "a constant is a number"),
        ("END = 1  # here", "already has the name"),
        ("NAME = 'text'  # here", "a constant is a number"),
        ("class A: pass  # here", "a class is"),
        ("class A(Record):\n  long: int = 0  # here", "needs a C name"),
        ("class A(IntEnum):\n  X = 0\nclass B(IntEnum):\n  X = 0  # here", "name of its own"),
    ],
)
def test_a_definition_outside_the_subset_is_refused_at_its_line(text, reason, tmp_path):
    assert_refused(tmp_path, text, reason)


INTEGERS = [-7, -2, -1, 1, 2, 3, 9]
REALS = [-2.5, 0.0, 1e-3, 3.0, math.inf, math.nan]


@require_programs("gcc")
@pytest.mark.parametrize(
    ("value_type", "body"),
    [
        (int, "return a // b"),
        (int, "return a % b"),
        (int, "return a - (b - a) * -(a - -b) - a * (b // 2)"),
        (int, "return (1 if a > 0 else 2) if (a > b or b > 2) and not a == 3 else min(a, b, 0)"),
        (int, "for _ in range(a):\n a -= 1\n b += 2\nreturn b"),
        (int, "for i in range(a, b, -2):\n b += i\nreturn b"),
        (
            int,
            "for i in range(a, 20, 3):\n if i == 2: continue\n if i > 9: break\n b += i\nreturn b",
        ),
        (
            int,
            "if a > 2: c = 1\nelif a > 0: c = 2\nelse:\n if b > 0: c = 3\n else: c = 4\nreturn c",
        ),
        (int, "while a < b:\n c = b - a\n a += max(c // 2, 1)\nc = 5\nreturn a * c"),
        (int, "return math.ceil(a / 2.0) + math.ceil(float(a) / b)"),
        (int, "return a * SUM - SUM  #"),
        (int, "c = Mood.CROSS if a > 0 else Mood.CALM\nreturn c - 2 if c > b else b"),
        (int, "c = 0\nfor i in range(a, b, DOWN): c += i\nreturn c"),
        (int, "c = 0\nfor i in range(a, 30, -b + 10): c += i\nreturn c"),
        (float, "return a * TABLE[1 if b > 0.0 else 0]"),
        (float, "return min(a, b)"),
        (float, "return max(a, b)"),
        (float, "return a - (b + 0.1) - (0.3 - a) / (3 * 0.7) / (7.0 / 3)"),
        (float, "return 1.0 if not a > b else 0.0"),
        (float, "a -= b - 1\na /= 2.0 * 3\nreturn - -a"),
    ],
)
def test_transpiled_c_matches_python(value_type, body, tmp_path):
    name = value_type.__name__
    head = f"@helper\ndef f(a: {name}, b: {name}) -> {name}:\n"
    module, c_function = compile_module(
        tmp_path, DEFINITIONS + head + textwrap.indent(body, "    ")
    )
    c_function.restype = ctypes.c_ssize_t if value_type is int else ctypes.c_double
    c_function.argtypes = [c_function.restype] * 2
    for pair in itertools.product(INTEGERS if value_type is int else REALS, repeat=2):
        np.testing.assert_equal(c_function(*pair), module.f(*pair))


@require_programs("gcc")
def test_slices_stop_at_the_end_as_in_python(tmp_path):
    python = """
        @helper
        def last(pair: Pair) -> float:
            return 100.0 * len(pair.values) + (pair.values[0] if len(pair.values) > 0 else 0.0)
        @helper
        def f(a: Vector, low: int, high: int) -> float:
            rows = as_matrix(a, 2)[low:high]
            return last(Pair(a[low:high][1:], 0)) + 1e4 * len(rows) + 1e5 * len(a[low:])
    """
    module, c_function = compile_module(tmp_path, DEFINITIONS + textwrap.dedent(python))
    c_function.restype, c_function.argtypes = (
        ctypes.c_double,
        [Vector, ctypes.c_ssize_t, ctypes.c_ssize_t],
    )
    a = np.arange(7.0)
    for bounds in itertools.product(range(10), repeat=2):
        assert c_function(Vector(a.ctypes.data, 7), *bounds) == module.f(a, *bounds)


def test_names_structure_and_comments_are_kept(tmp_path):
    python = '''
        HALF = select_by_precision(0.5, 0.25)  # by type

        class Mood(IntEnum):
            CALM = 0  # at first

        class Tally(Record):
            mood: int = Mood.CALM
            total: float = 2 * HALF

        @inlined
        def add_up(values: ConstVector, seen: Tally, tally: Tally) -> int:
            """Ends */ early??/"""
            total = 0.0

            # In order
            for n in range(len(values)):  # each
                total += HALF * values[n]
            tally.total = total / 3
            return seen.mood
    '''
    c = """
        #define HALF NB_BY_REAL(R(0.5), R(0.25))  /* by type */

        typedef enum {
            NB_CALM = 0,  /* at first */
        } nb_Mood;

        typedef struct {
            nb_Mood mood;
            nb_real total;
        } nb_Tally;
        extern const nb_Tally nb_default_tally;
        const nb_Tally nb_default_tally = {
            .mood = NB_CALM,
            .total = R(2.0) * HALF,
        };

        /* Ends * / early? ?/ */
        static INLINED nb_Mood add_up(nb_ConstVector values, const nb_Tally *seen, nb_Tally *tally)
        {
            nb_real total = R(0.0);

            /* In order */
            for (nb_int n = 0; n < values.len; n++) {  /* each */
                total += HALF * values.at[n];
            }
            tally->total = total / R(3.0);
            return seen->mood;
        }
    """
    assert transpile_module(tmp_path, python, {"Tally"})[1] == textwrap.dedent(c)


@require_programs("gcc")
def test_helper_returns_a_named_tuple_by_value(tmp_path):
    python = """
        @helper
        def make_pair(a: ConstVector, n: int) -> Pair:
            pair = Pair(a[n:], n)
            if n > 1:
                return pair
            return Pair(a, -1)

        @helper
        def f(a: ConstVector, n: int) -> int:
            first = make_pair(a, n)
            second = make_pair(a, 0)
            return 100 * len(first.values) + 10 * first.count + second.count
    """
    module, function = compile_module(tmp_path, DEFINITIONS + textwrap.dedent(python))
    a, function.restype = np.zeros(5), ctypes.c_ssize_t
    for n in range(4):
        assert function(Vector(a.ctypes.data, len(a)), ctypes.c_ssize_t(n)) == module.f(a, n)


def test_returned_tuple_cannot_point_to_another(tmp_path):
    python = """
        class Outer(NamedTuple):
            inner: Pair

        @helper
        def f(a: ConstVector) -> Outer:  # here
            return Outer(Pair(a, 0))
    """
    assert_refused(tmp_path, DEFINITIONS + textwrap.dedent(python), "a flat tuple")
