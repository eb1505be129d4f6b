"""A mutated table is fitted or rejected with a one-line error. Intact rows are read exactly."""

import re
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from nbtrain import fit
from tests.cli.sample_tables import (
    NAMES,
    VALUES,
    format_decimal_comma,
    format_table,
    write_workbook,
)
from tests.seeds import count_successes

FRAGMENTS = [
    *(bytes([byte]) for byte in b"\0\t\n\r \"#',-.;e|0\x1a\xff"),
    *(word.encode() for word in ["", "\r\n", '""', ",,,", "\n\n", "1e999", "NaN", "Total", "flow"]),
    *(word.encode() for word in ["\ufeff", "\u2028", "\xa0", "٣", "=A1", "9" * 400, "," * 999]),
]
MAX_MUTATIONS = 4


def mutate_bytes(content, random):
    for _ in range(1 + random.integers(MAX_MUTATIONS)):
        start = random.integers(random.choice([40, len(content) + 1]))
        stop = start + random.choice(
            [0, 0, 1, 5, 50, len(content)], p=[0.3, 0.3, 0.2, 0.1, 0.07, 0.03]
        )
        content = content[:start] + FRAGMENTS[random.integers(len(FRAGMENTS))] + content[stop:]
    return content


@pytest.fixture
def run_fit_command(nbtrain, monkeypatch):
    def check_and_fit(x, y, **options):
        true_rows = list(map(sorted, VALUES))  # a mutated header may permute the columns
        if x.shape[1] == 3:
            assert sum(sorted(row) not in true_rows for row in np.c_[x, y]) <= MAX_MUTATIONS
        return fit(x, y, **options)

    def run(arguments):
        result = nbtrain(f"fit {arguments} --target flow --out m.json --hidden 0 --holdout 0")
        assert result.status == 0 or re.fullmatch(r"(Fitting.*\n)*nbtrain: error: .+\n", result.err)
        return result.status == 0

    monkeypatch.setattr("nbtrain._cli.fit.fit", check_and_fit)
    return run


def fit_mutated_text(run_fit_command, seed):
    random = np.random.default_rng(seed)
    dialect = [
        (",", str),
        (";", format_decimal_comma),
        ("\t", str),
        ("  ", str),
        (",", '"{}"'.format),
    ][seed % 5]
    Path("t.csv").write_bytes(mutate_bytes(format_table(*dialect).encode(), random))
    return run_fit_command("t.csv " + "--drop-missing" * (seed % 2))


def fit_mutated_workbook(run_fit_command, seed):
    random = np.random.default_rng(seed)
    write_workbook("whole.xlsx", log=[NAMES, *VALUES])
    with zipfile.ZipFile("whole.xlsx") as original, zipfile.ZipFile("t.xlsx", "w") as book:
        for name in original.namelist():
            is_mutated = "sheet1" in name or random.random() < 0.05
            book.writestr(
                name,
                mutate_bytes(original.read(name), random) if is_mutated else original.read(name),
            )
    if seed % 4 == 0:
        Path("t.xlsx").write_bytes(mutate_bytes(Path("whole.xlsx").read_bytes(), random))
    return run_fit_command("t.xlsx --drop-missing")


def test_mutated_text_is_fitted_or_rejected(run_fit_command):
    assert count_successes(partial(fit_mutated_text, run_fit_command), range(150)) >= 60


def test_mutated_workbook_is_fitted_or_rejected(run_fit_command):
    assert count_successes(partial(fit_mutated_workbook, run_fit_command), range(40)) >= 10
