"""`Model.export_c`, against the model's own methods."""

import ctypes
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import nbtrain
from nbtrain import Model, Network, Scaling
from tests.export.models import MODELS
from tests.export.tools import (
    SANITIZER_FLAGS,
    STRICTER_FLAGS,
    assert_only_code_and_constants,
    read_symbols,
    require_programs,
    run_checked,
    run_command,
)

requires_gcc = require_programs("gcc", "g++", "nm")


class CompiledModel:
    """An export, compiled and loaded."""

    def __init__(self, model, directory, precision="float32", flags=(), **options):
        self.export, self.real = (
            model.export_c(directory, precision=precision, **options),
            precision,
        )
        run_checked(directory, "gcc", *STRICTER_FLAGS, "-O2", *flags, "-fPIC", "-c", "net.c")
        run_checked(directory, "gcc", "-shared", "net.o", "-o", "net.so", "-lm")
        self.library = ctypes.CDLL(str(directory / "net.so"))

    def __call__(self, name, x, *shape, first=()):
        """Call `name` on each row; return its output array if `shape` is given, else its result."""
        x = np.array(x, self.real, order="C")
        written = np.full((len(x), *shape, 1), np.nan, self.real)
        function = getattr(self.library, f"net_{name}")
        returned = [
            function(*(ctypes.c_void_p(a.ctypes.data) for a in (*first, row, out)))
            for row, out in zip(x, written, strict=True)
        ]
        return written[..., 0].astype(float) if shape else np.array(returned)


def predict_outputs(model, x):
    return (model.predict if model.classes is None else model.predict_proba)(x).reshape(len(x), -1)


@requires_gcc
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-5), ("float64", 1e-12)])
@pytest.mark.parametrize("kind", MODELS)
def test_exported_model_matches_python(kind, precision, tolerance, tmp_path):
    model, x = MODELS[kind]()
    compiled, rounded = (
        CompiledModel(model, tmp_path, precision, X=x),
        x.astype(precision).astype(float),
    )
    assert_only_code_and_constants(read_symbols(tmp_path, "net.o"))

    y, slopes = predict_outputs(model, rounded), model.jacobian(rounded)
    errors = np.abs(compiled("predict", x, y.shape[1]) - y).max(axis=0)
    assert (errors <= tolerance * np.ptp(y, axis=0)).all()
    assert (errors <= 3 * compiled.export.arithmetic_error).all()
    # Without fused multiply-add, float64 C makes the same rounding errors as the reference.
    reference_error = 32 * np.finfo(float).eps * np.abs(y).max(axis=0)
    assert (errors + reference_error >= compiled.export.arithmetic_error / 3).all()

    per_range = np.ptp(x, axis=0) / np.ptp(y, axis=0)[:, None]
    jacobian_errors = np.abs(compiled("jacobian", x, *slopes.shape[1:]) - slopes) * per_range
    assert jacobian_errors.max() <= tolerance * np.abs(slopes * per_range).max()
    if model.classes is not None:
        assert (model.classes[compiled("classify", x)] == model.predict(x)).all()
        assert compiled("classify", [[np.nan, 0]]) == -1


@requires_gcc
@pytest.mark.parametrize("flags", ["-O0", "-Os", "-O3 -march=native", "-Ofast", "-DNB_FLOAT"])
def test_predictions_are_independent_of_compiler_flags(flags, tmp_path):
    model, x = MODELS["mixed_networks"]()
    compiled = CompiledModel(model, tmp_path, "float64", flags.split())
    np.testing.assert_allclose(compiled("predict", x, 2), model.predict(x), atol=1e-12)


@requires_gcc
def test_large_offset_input_is_accurate_and_error_is_reported(tmp_path):
    random = np.random.default_rng(0)
    pressure, test_pressure = 101325 + random.uniform(-50, 50, (2, 300, 1))
    model = nbtrain.fit(pressure, np.sin((pressure - 101325) / 20))
    compiled = CompiledModel(model, tmp_path)
    actual, export = compiled("predict", test_pressure, 1), compiled.export
    assert np.abs(actual - model.predict(test_pressure.astype(np.float32))).max() < 1e-6
    assert export.arithmetic_error < 1e-6
    assert np.abs(actual - model.predict(test_pressure)).max() == pytest.approx(
        export.worst_error, rel=0.2
    )
    assert export.span == pytest.approx(2, rel=0.01)
    assert f"{export.worst_error[0]:.2g}" in repr(export)
    assert f"y[0]  {export.worst_error[0]:.2g}" in export.header.read_text("utf-8")


@requires_gcc
def test_in_range_matches_python(tmp_path):
    model, x = MODELS["named_table"]()
    compiled = CompiledModel(model, tmp_path)
    assert compiled("in_range", x).all()
    wider = x.mean(axis=0) + 1.2 * (x - x.mean(axis=0))
    assert 0.2 < model.in_range(wider).mean() < 0.8
    assert (compiled("in_range", wider) == model.in_range(wider)).all()
    assert not compiled("in_range", [[np.nan, *x[0, 1:]]])
    assert np.isnan(compiled("predict", [[np.nan, *x[0, 1:]]], 2)).all()


@requires_gcc
def test_weights_and_scalings_are_exposed_for_recalibration(tmp_path):
    model, x = MODELS["mixed_networks"]()
    compiled = CompiledModel(model, tmp_path, "float64")
    weights = np.concatenate([net.weights for net in [*model.networks, model.bypass]])
    assert (ctypes.c_double * len(weights)).in_dll(compiled.library, "net_weights")[:] == [*weights]
    y = model.predict(x)
    np.testing.assert_allclose(compiled("scale_inputs", x, 3), model.input_scaling.apply(x))
    np.testing.assert_allclose(compiled("scale_outputs", y, 2), model.output_scaling.apply(y))
    weights[-4] += 1  # the last bias of the bypass
    shift = compiled("predict_with", x, 2, first=[weights]) - y
    np.testing.assert_allclose(shift - [0, -4], 0, atol=1e-12)


@requires_gcc
def test_threads_can_share_a_model(tmp_path):
    model, x = MODELS["default_fit"]()
    compiled = CompiledModel(model, tmp_path)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: compiled("jacobian", x, 1), range(20)))
    assert all((result == results[0]).all() for result in results)


@requires_gcc
@pytest.mark.parametrize(
    "compiler", [["gcc", *STRICTER_FLAGS], ["g++", "-std=c++11", *STRICTER_FLAGS[1:]]]
)
def test_models_link_into_one_cpp_program_under_the_sanitizers(compiler, tmp_path):
    lines, expected = [], []
    for n, (name, make) in enumerate(MODELS.items()):
        (model, x), real, upper = make(), ["float", "double"][n % 2], name.upper()
        model.export_c(tmp_path, name, ["float32", "float64"][n % 2])
        run_checked(tmp_path, *compiler, *SANITIZER_FLAGS, "-c", f"{name}.c")
        row = x[50].astype(np.float32).astype(float)
        expected += [predict_outputs(model, [row])[0, 0], model.jacobian([row])[0, 0, 0]]
        lines.append(f"""{{
            {real} x[{upper}_INPUTS] = {{{", ".join(map(str, row))}}}, y[{upper}_OUTPUTS];
            {real} slopes[{upper}_OUTPUTS * {upper}_INPUTS];
            {name}_predict(x, y);
            {name}_jacobian(x, slopes);
            std::printf("%.9g %.9g ", y[0], slopes[0]);
        }}""")
    includes = "".join(f'#include "{name}.h"\n' for name in MODELS)
    main = f"#include <cstdio>\n{includes}int main() {{ {''.join(lines)} }}"
    (tmp_path / "main.cpp").write_text(main)
    run_checked(tmp_path, "g++", *SANITIZER_FLAGS, "main.cpp", *(f"{name}.o" for name in MODELS))
    assert [*map(float, run_checked(tmp_path, "./a.out").split())] == pytest.approx(
        expected, 1e-4, 1e-6
    )


TEXTS = [
    '*/ int x = "1"; /*',
    "/*/",
    "what??/",
    "ends in \\",
    "two\nlines\r\n#error",
    "%s $name ${NAME} \\0",
    "température °C 温度 🌡",
    "\u202e\x1b1\x7f\x85\u2028",
    "a,  /* b + c, " * 30,
    "",
]


@requires_gcc
def test_names_and_labels_are_escaped(tmp_path):
    pairs = [(np.int64(1), np.str_("a"))]
    net = Network((len(TEXTS), len(TEXTS)), output="softmax")
    model = Model([net], classes=TEXTS, input_names=TEXTS[::-1], output_names=pairs)
    library = CompiledModel(model, tmp_path).library
    run_checked(tmp_path, "g++", "-std=c++11", *STRICTER_FLAGS[1:], "-c", "net.c")
    for name, texts in (
        ("classes", TEXTS),
        ("input_names", TEXTS[::-1]),
        ("output_names", ["(1, 'a')"]),
    ):
        width = 1 + max(len(text.encode()) for text in texts)
        rows = (ctypes.c_char * width * len(texts)).in_dll(library, f"net_{name}")
        assert [row.value.decode() for row in rows] == texts
    assert "température °C 温度" in (tmp_path / "net.h").read_text("utf-8")


@pytest.mark.parametrize(
    "name",
    [
        "",
        "2fast",
        "my-net",
        "a b",
        "net\n",
        "né",
        "../net",
        "_net",
        "nb_x",
        "int",
        "math",
        "n" * 65,
    ],
)
def test_an_invalid_c_name_is_refused(name, tmp_path):
    with pytest.raises(ValueError, match="name"):
        Model([Network((1, 1))]).export_c(tmp_path / "out", name)
    assert not list(tmp_path.iterdir())


def make_scaled_model(inputs=(0, 1), outputs=(0, 1), **parts):
    scalings = (Scaling([center], [scale]) for center, scale in (inputs, outputs))
    return Model([Network((1, 4, 1))], *scalings, **parts)


@pytest.mark.parametrize(
    "model",
    [
        make_scaled_model(inputs=(1.8e9, 100)),
        make_scaled_model(outputs=(1e9, 1)),
        make_scaled_model(inputs=(0, 1e-50)),
        make_scaled_model(outputs=(0, 1e50)),
        make_scaled_model(outputs=(0, 1e-60)),
    ],
)
def test_float32_range_error_suggests_float64(model, tmp_path):
    with pytest.raises(ValueError, match="precision='float64'"):
        model.export_c(tmp_path)
    assert not list(tmp_path.iterdir())
    export = model.export_c(tmp_path, precision="float64")
    assert export.worst_error < 1e-6 * export.span


def test_a_small_difference_of_two_large_inputs_is_refused_in_float(tmp_path):
    first, difference = np.random.default_rng(0).uniform(-1, 1, (2, 200)) * [[50], [0.05]]
    model = nbtrain.fit(101325 + np.c_[first, first + difference], difference, hidden=3)
    with pytest.raises(ValueError, match=r"in a range of 0\.(09|1)"):
        model.export_c(tmp_path)


@requires_gcc
@pytest.mark.parametrize("name", ["input", "scale", "R", "nb", "model"])
def test_model_name_does_not_collide_with_support_code(name, tmp_path):
    MODELS["classifier"]()[0].export_c(tmp_path, name)
    run_checked(tmp_path, "gcc", *STRICTER_FLAGS, "-c", f"{name}.c")


@require_programs("clang")
@pytest.mark.parametrize("kind", ["named_table", "saturated_softmax"])
def test_clang_compiles_without_warnings(kind, tmp_path):
    MODELS[kind]()[0].export_c(tmp_path)
    run_checked(tmp_path, "clang", *STRICTER_FLAGS, "-c", "net.c")


@require_programs("avr-gcc")
def test_only_float32_compiles_where_double_has_32_bits(tmp_path):
    command = "avr-gcc", "-mmcu=atmega2560", *STRICTER_FLAGS[:5], "-c", "net.c"
    make_scaled_model().export_c(tmp_path, precision="float32")
    run_checked(tmp_path, *command)
    make_scaled_model().export_c(tmp_path, precision="float64")
    assert "double is not IEEE 754 binary64" in run_command(tmp_path, *command).stderr


@require_programs("avr-gcc")
def test_indices_that_overflow_a_16_bit_int_do_not_compile(tmp_path):
    Model([Network((200, 200))]).export_c(tmp_path)
    errors = run_command(tmp_path, "avr-gcc", "-mmcu=atmega2560", "-std=c99", "-c", "net.c").stderr
    assert "nb_requires_indices_that_fit_int" in errors


@requires_gcc
def test_only_float32_compiles_with_single_precision_constants(tmp_path):
    command = "gcc", "-fsingle-precision-constant", "-c", "net.c"
    make_scaled_model().export_c(tmp_path, precision="float32")
    run_checked(tmp_path, *command)
    make_scaled_model().export_c(tmp_path, precision="float64")
    assert "nb_requires_full_precision_constants" in run_command(tmp_path, *command).stderr


def test_a_constant_target_is_exported(tmp_path):
    export = nbtrain.fit(np.arange(30.0), np.full(30, 0.1)).export_c(tmp_path)
    assert export.worst_error == pytest.approx(abs(float(np.float32(0.1)) - 0.1))


@pytest.mark.parametrize(
    ("options", "error", "match"),
    [
        ({"precision": "float"}, ValueError, "precision must be one of"),
        ({"name": 3}, TypeError, "name must be a string"),
        ({"folder": None}, TypeError, "folder must be a path"),
        ({"X": np.ones((4, 2))}, ValueError, "X must have 1 column"),
        ({"X": np.ones((0, 1))}, ValueError, "X has no rows"),
        ({"X": [1e300]}, ValueError, "too large for float32"),
    ],
)
def test_invalid_option_error_names_parameter(options, error, match, tmp_path):
    with pytest.raises(error, match=match):
        make_scaled_model().export_c(**{"folder": tmp_path} | options)


@pytest.mark.parametrize(("text", "cause"), [("é" * 2048, "4095 bytes"), ("a\0b", "NUL")], ids="ab")
def test_string_not_representable_in_c_is_rejected(text, cause, tmp_path):
    with pytest.raises(ValueError, match=f"input_names has .*{cause}"):
        make_scaled_model(input_names=[text]).export_c(tmp_path)


def test_export_is_independent_of_reload_and_print_options(tmp_path):
    model, _ = MODELS["named_table"]()
    model.save(tmp_path / "model.json")
    first = model.export_c(tmp_path / "a")
    with np.printoptions(precision=2, legacy="1.13"):
        second = nbtrain.load(tmp_path / "model.json").export_c(tmp_path / "b")
    assert first.source.read_bytes() == second.source.read_bytes()
    assert first.header.read_bytes() == second.header.read_bytes()
