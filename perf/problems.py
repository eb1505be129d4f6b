"""The problems that the benchmarks share."""

import json
from pathlib import Path

import numpy as np

# layer sizes:rows
STANDARD_SHAPES = [
    "1-5-2:63",
    "8-10-1:1030",
    "8-50-1:8192",
    "4-16-16-1:10000",
    "21-30-7:10000",
    "30-64-1:10000",
]
LM_SHAPES = [
    *STANDARD_SHAPES,
    *["1-20-1:300", "1-100-1:500", "2-30-1:2000", "50-20-1:2000", "12-25-3:3000"],
    *["3-10-10-1:500", "6-12-12-12-1:4000", "5-15-10-2:2000", "10-16-16-7:10000"],
]

# name: (layer sizes, rows, half the inputs' range, function, goal in standardised units)
FUNCTIONS = {
    "sin(10x)/(10x)": ((1, 20, 1), 300, 1, lambda x: np.sinc(10 * x / np.pi), 1e-8),
    "sin(30x)/(30x)": ((1, 30, 1), 300, 1, lambda x: np.sinc(30 * x / np.pi), 1e-6),
    "cos x, sin x": ((1, 5, 2), 63, np.pi, lambda x: np.c_[np.cos(x), np.sin(x)], 1e-6),
    "sin 3x cos 2y": ((2, 20, 1), 400, 1, lambda x, y: np.sin(3 * x) * np.cos(2 * y), 1e-7),
    "exp(xy)/(2+z)": ((3, 10, 10, 1), 500, 1, lambda x, y, z: np.exp(x * y) / (2 + z), 1e-8),
}
MORE_FUNCTIONS = {
    "Runge": ((1, 10, 1), 200, 1, lambda x: 1 / (1 + 25 * x**2), 1e-9),
    "damped cosine": ((1, 15, 1), 1000, 2, lambda x: np.exp(-x) * np.cos(5 * x), 1e-8),
    "Gaussian bump": ((2, 25, 1), 900, 2, lambda x, y: np.exp(-(x**2) - y**2), 1e-6),
    "polar": ((2, 15, 2), 400, 1, lambda r, t: np.c_[np.cos(t), np.sin(t)] * np.c_[2 + r], 1e-8),
    "ln(4+a+bc)": ((3, 8, 8, 1), 1000, 1, lambda a, b, c: np.log(4 + a + b * c), 1e-7),
}

# Metadata of some public tables, which their files do not contain
TARGET_COUNTS = {"energy": 2, "building": 3}
CLASSIFICATION_TABLES = {"iris", "pendigits"}
TRAINING_ROWS = {"pendigits": 7494}  # the official split


def parse_sizes(text):
    """Parse '8-50-1' to (8, 50, 1)."""
    return tuple(int(size) for size in text.split("-"))


def make_synthetic_data(sizes, rows, seed=0):
    """Return standard normal inputs, and smooth targets with noise of deviation 0.05."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, sizes[0]))
    mixing = random.normal(size=(2, sizes[0], sizes[-1])) / np.sqrt(sizes[0])
    y = np.sin(2 * x @ mixing[0]) * np.cos(x @ mixing[1])
    return x, y + 0.05 * random.normal(size=y.shape)


def standardise(values, reference):
    return (values - reference.mean(axis=0)) / reference.std(axis=0)


def sample_function(sizes, rows, half_range, function):
    """Return standardised inputs and targets for an entry of FUNCTIONS."""
    x = np.random.default_rng(0).uniform(-half_range, half_range, (rows, sizes[0]))
    y = function(*x.T)
    return standardise(x, x), standardise(y, y)


def find_tables(directory):
    """Return the CSV files in `directory`, or in its subdirectory "tables" if that exists."""
    directory = directory / "tables" if (directory / "tables").is_dir() else directory
    if not (paths := sorted(directory.glob("*.csv"))):
        raise SystemExit(f"there is no CSV file in {directory}")
    return paths


def generate_splits(table):
    """Yield (X, y, X_test, y_test) for a CSV file with a header, inputs first and targets last.

    y is the first target, as text if it is classes. NAME.splits.json, beside NAME.csv, holds a list
    of test rows for each split. Without it, there are 20 random splits that test on a tenth.
    """
    table = Path(table)
    cells = np.loadtxt(table, str, delimiter=",", skiprows=1)
    inputs = cells.shape[1] - TARGET_COUNTS.get(table.stem, 1)
    x, y = cells[:, :inputs].astype(float), cells[:, inputs]
    if table.stem not in CLASSIFICATION_TABLES:
        y = y.astype(float)
    if table.stem in TRAINING_ROWS:
        test_indices = [np.arange(TRAINING_ROWS[table.stem], len(x))]
    elif (splits_path := table.with_suffix(".splits.json")).exists():
        test_indices = json.loads(splits_path.read_text())
    else:
        test_indices = [
            np.random.default_rng(n).permutation(len(x))[: len(x) // 10] for n in range(20)
        ]
    for rows in test_indices:
        yield np.delete(x, rows, axis=0), np.delete(y, rows), x[rows], y[rows]
