"""Input past each limit in docs/limits.md is refused before it takes memory."""

import json
import re

import openpyxl
import pytest

from nbtrain import Model, Network
from tests.processes import run_python

MEMORY_CAPPED_SCRIPT = """
import json, resource, sys
import numpy as np, psutil, scipy.sparse
from nbtrain import *
from nbtrain._cli.tables.formats import Dialect, read_file
from nbtrain.estimators import Regressor

directory, calls = sys.argv[1], json.loads(sys.argv[2])
x = np.linspace(0, 1, 4000)
fit(x, x, hidden=2, max_iter=1, threads=1), fit(x, x > 0.5, hidden=2, max_iter=1, threads=1)
for size in kernels.bfgs_work_size, kernels.dfp_work_size:  # compiling takes memory too
    size(kernels.make_shape((1, 1)), kernels.SearchSettings(), kernels.Tiling())
cap = psutil.Process().memory_info().vms + 2**26
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for call in calls:
    try:
        print("accepted", eval(call) is None)
    except (ValueError, MemoryError) as error:
        print(type(error).__name__, error)
"""
EXPECTED_ERRORS = {
    "np.ones(2**24)": "MemoryError",  # the cap works
    "Network((5000, 5000, 1))": "ValueError.*16,777,216 weights",
    "Network((10**12, 1))": "ValueError.*limit",
    "Network([1] * 200)": "ValueError.*limit of 100",
    "train(Network((1, 4000, 1)), x, x)": "ValueError.*2 GiB",
    "train(Network((1, 6000, 1)), x, x, 'bfgs')": "ValueError.*2 GiB",
    "train(Network((1, 9000, 1)), x, x, DFP(layerwise=True))": "ValueError.*2 GiB",
    "fit(x, x, hidden=(3000, 3000))": "ValueError.*2 GiB",
    "fit(x, x, hidden=10**15)": "ValueError.*limit",
    "fit(x, x, restarts=10**9)": "ValueError.*at most 1,000",
    "fit(x, np.arange(4000) // 2, task='classify')": "ValueError.*1,000",
    "Regressor().fit(scipy.sparse.eye(4000, 10**6), x)": "ValueError.*2 GiB",
    "load(directory + '/long.json')": "ValueError.*128 MiB",
    "load(directory + '/wide.json')": "ValueError.*weights",
    "load(directory + '/deep.json')": "ValueError.*recursion",
    "read_file(directory + '/far.xlsx', Dialect(), [], False)": "ValueError.*limit",
}


@pytest.fixture(scope="module")
def error_messages(tmp_path_factory):
    directory = tmp_path_factory.mktemp("limits")
    with open(directory / "long.json", "wb") as file:
        file.truncate(2**27 + 1)
    Model([Network((1, 1))]).save(directory / "wide.json")
    document = json.loads((directory / "wide.json").read_text())
    document["networks"][0]["sizes"] = [4000, 4000]  # within the limit, but not in the file
    (directory / "wide.json").write_text(json.dumps(document))
    (directory / "deep.json").write_text("[" * 10**6)
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(directory / "far.xlsx")
    lines = run_python(
        "-c", MEMORY_CAPPED_SCRIPT, directory, json.dumps([*EXPECTED_ERRORS])
    ).splitlines()
    return dict(zip(EXPECTED_ERRORS, lines, strict=True))


def test_oversized_input_is_rejected_within_64_mb(error_messages):
    assert {
        call: message
        for call, message in error_messages.items()
        if not re.match(EXPECTED_ERRORS[call], message)
    } == {}
