"""`FitConfig` is the one list of options, and the data is scaled once."""

import inspect

import numpy as np
import pytest

import nbtrain
from nbtrain._fitting.config import FIT_DEFAULTS
from nbtrain._preprocessing import operations
from tests.processes import run_python


def test_signature_of_fit_has_the_options_of_the_config():
    parameters = inspect.signature(nbtrain.fit).parameters.items()
    defaults = {
        name: p.default for name, p in parameters if name not in ("X", "y", "sample_weight")
    }
    assert defaults == FIT_DEFAULTS


def test_invalid_option_is_refused_before_the_data_is_read():
    with pytest.raises(ValueError, match="combine must be one of"):
        nbtrain.fit(None, None, combine="median")


def test_parser_is_built_without_importing_numba():
    script = (
        "import sys; from nbtrain._cli.arguments import make_parser;"
        "make_parser(); print('numba' in sys.modules)"
    )
    assert run_python("-c", script) == "False\n"


@pytest.mark.parametrize("options", [{}, {"split": "last"}])
def test_inputs_are_scaled_once_in_memory(options, monkeypatch):
    x, shapes = np.random.default_rng(0).normal(size=(2000, 3)), []
    normalize_rows = operations.normalize_rows

    def record_shape(center, scale, raw, out):
        shapes.append(raw.shape)
        normalize_rows(center, scale, raw, out)

    monkeypatch.setattr(operations, "normalize_rows", record_shape)
    nbtrain.fit(x, np.sin(x[:, 0]), max_iter=3, **options)
    assert [shape for shape in shapes if shape[1] == 3] == [x.shape]
