"""The contract common to all public kernels."""

import inspect
from functools import partial

import numba
import numpy as np
import pytest
from hypothesis import given
from numba.core.runtime import rtsys

from nbtrain import kernels as k
from nbtrain.kernels._jit.decorators import kernel
from nbtrain.kernels.linalg.vectors import copy_column, dot
from tests.processes import run_python

from .cases import (
    SETTINGS,
    get_work_size,
    make_case,
    make_nan_array,
    make_unchecked_shape,
    network_cases,
)

PUBLIC_KERNELS = {
    name: value for name, value in vars(k).items() if numba.extending.is_jitted(value)
}
WORK_SIZES = {
    "forward": k.forward_work_size,
    "squared_errors": k.forward_work_size,
    "backprop": k.gradient_work_size,
    "jacobian_row": k.gradient_work_size,
    "input_jacobian": k.gradient_work_size,
    "compute_jacobian": k.gradient_work_size,
    "compute_loss_and_gradient": k.gradient_work_size,
    "search_line_doubling": k.line_search_work_size,
    "search_line_wolfe": k.line_search_work_size,
    "normal_equations": k.normal_equations_work_size,
    "output_gradients": k.output_gradients_work_size,
    **{f"{name}_train": partial(get_work_size, name) for name in SETTINGS},
}
SAMPLE_KERNELS = ["forward_sample", "backprop_sample", "read_outputs"]
GUARD_BYTES = 4096  # bytes on each side of an array


def make_small_case():
    return make_case((2, 5, 3, 2), ["tanh"] * 3, 21, k.Tiling(block=8, panel=5), weighted=True)


def make_arguments(name, case):
    """Return valid arguments for kernel `name`, selected by parameter name."""
    shape, weights, x, y, omega = case.data
    count, outputs = len(weights), y.shape[1]
    settings = SETTINGS.get(name.split("_")[0], k.LMSettings)()
    values = {
        **dict(shape=shape, weights=weights.copy(), x=x, y=y, omega=omega, tiling=case.tiling),
        **dict(m=1, i=1, j=0, index=0, position=np.zeros(3, np.int64)),
        **dict(activation=k.Activation.TANH, gain=1.0, signals=weights, values=weights.copy()),
        **dict(
            outputs=make_nan_array(*y.shape),
            sse=make_nan_array(y.shape[1]),
            gradient=make_nan_array(count),
        ),
        **dict(sample=x[0], output=0, row=make_nan_array(count), gram=make_nan_array(count, count)),
        **dict(a=np.eye(count), damping=1.0, factor=np.eye(count)),
        **dict(anchor=weights, slopes=make_nan_array(len(x), outputs * x.shape[1])),
        **dict(b=weights, solution=make_nan_array(count)),
        **dict(
            slope=0, jacobian=np.eye(outputs, count), errors=np.ones(outputs), error=1.0, mu=1.0
        ),
        **dict(step=np.ones(count), change=np.ones(count), inverse=np.eye(count)),
        **dict(settings=settings, state=k.State(), history=k.make_history(3)),
        "rules": k.StopRules(max_iter=5, validation_rows=len(x) // 3),
    }
    if name in WORK_SIZES:
        values["work"] = case.make_workspace(WORK_SIZES[name])[1]
    elif name in SAMPLE_KERNELS:
        values["work"], values["outputs"] = (
            make_nan_array(k.sample_work_size(shape)),
            make_nan_array(outputs),
        )
        if name != "forward_sample":
            k.forward_sample(shape, weights, x[0], make_nan_array(outputs), values["work"])
    else:
        sizes = {"mlm_step": outputs * (outputs + 1), "solve_unblocked": count * count}
        values["work"] = make_nan_array(sizes.get(name, 3 * count))
    if name == "compute_sample_cost":
        values |= {"outputs": np.ones(outputs), "target": np.zeros(outputs)}
    if name == "compute_jacobian":
        values["jacobian"] = make_nan_array(y.size, count)
    if name.startswith("search_line"):
        results = values["sse"], values["gradient"]
        k.compute_loss_and_gradient(
            *case.data, *results, *case.make_workspace(k.gradient_work_size)
        )
        values |= {"direction": 1e-3 * values["gradient"], "curvature_tolerance": 0.5}
    if name == "mlm_scalar_step":
        values["gradient"] = weights
    if name in ("exp", "tanh"):
        values["x"] = 0.5
    return {key: values[key] for key in inspect.signature(PUBLIC_KERNELS[name].py_func).parameters}


def select_arrays(values):
    return {key: value for key, value in values.items() if isinstance(value, np.ndarray)}


def count_allocations():
    """Print the allocation counts of all kernels and of a control. Needs NUMBA_NRT_STATS=1."""

    def count_call_allocations(function, *args):
        function(*args)
        before = rtsys.get_allocation_stats().alloc
        function(*args)
        return rtsys.get_allocation_stats().alloc - before

    def call_with_new_arguments(name):
        PUBLIC_KERNELS[name](**make_arguments(name, make_small_case()))

    # The control goes first: it starts Numba's runtime, which cached kernels never do.
    control = count_call_allocations(numba.njit(lambda n: np.ones(n).sum()), 100)
    print(
        sum(count_call_allocations(call_with_new_arguments, name) for name in PUBLIC_KERNELS),
        control,
    )


def test_kernels_allocate_nothing():
    script = f"from {__name__} import count_allocations; count_allocations()"
    kernels, control = map(int, run_python("-c", script, NUMBA_NRT_STATS="1").split())
    assert kernels == 0
    assert control > 0


def test_a_kernel_that_allocates_does_not_compile():
    @kernel
    def allocate_array(n: int) -> int:
        return len(np.empty(n))

    with pytest.raises(numba.TypingError, match="empty"):
        allocate_array(3)


@given(network_cases())
def test_kernels_write_only_inside_their_writable_arrays(case):
    for name, function in PUBLIC_KERNELS.items():
        values, buffers = make_arguments(name, case), {}
        for key, array in select_arrays(values).items():
            buffer = np.full(array.nbytes + 2 * GUARD_BYTES, 0x5A, np.uint8)
            values[key] = buffer[GUARD_BYTES:-GUARD_BYTES].view(array.dtype).reshape(array.shape)
            values[key][...] = array
            buffers[key] = buffer, buffer.copy()
        assert function(**values) >= 0
        declared = dict(zip(values, function.signatures[0], strict=True))
        for key, (buffer, before) in buffers.items():
            changed = buffer != before
            if declared[key].mutable:
                changed[GUARD_BYTES:-GUARD_BYTES] = False
            assert not changed.any(), f"{name} wrote to {key}"


def generate_invalid_shapes(name, key, array):
    """Yield shapes with one dimension changed by ±1, except those that are valid."""
    if key == "history":
        yield (0,)
    elif key != "shape" and name != "activate":
        for axis in range(array.ndim):
            allows_larger = key == "work" or (key, axis) == ("factor", 1)
            for change in (-1,) if allows_larger else (-1, 1):
                yield tuple(n + change * (a == axis) for a, n in enumerate(array.shape))


@pytest.mark.parametrize("name", PUBLIC_KERNELS)
def test_a_wrong_sized_array_gives_a_status(name):
    valid_arguments = make_arguments(name, make_small_case())
    for key, array in select_arrays(valid_arguments).items():
        for shape in generate_invalid_shapes(name, key, array):
            status = PUBLIC_KERNELS[name](**valid_arguments | {key: np.zeros(shape, array.dtype)})
            assert status == (k.Status.SMALL_WORK if key == "work" else k.Status.BAD_SIZE), key
    assert PUBLIC_KERNELS[name](**valid_arguments) >= 0


@pytest.mark.parametrize("name", WORK_SIZES)
@pytest.mark.parametrize(
    "overrides",
    [
        {"shape": make_unchecked_shape(2, 0, 2)},
        {"shape": k.make_shape((2, 2))[:0]},
        {"shape": make_unchecked_shape(2, 2, activation=17)},
        {"shape": make_unchecked_shape(2, 5, 3, 2, gain=np.nan)},
        {"tiling": k.Tiling(block=0)},
        {"tiling": k.Tiling(panel=2**62)},
        {"tiling": k.Tiling(padding=-1)},
    ],
)
def test_a_bad_shape_or_tiling_gives_a_status(name, overrides):
    values = make_arguments(name, make_small_case()) | overrides
    assert WORK_SIZES[name](values["shape"], values["tiling"]) == 0
    assert PUBLIC_KERNELS[name](**values) == k.Status.BAD_SHAPE


@pytest.mark.parametrize("name", SAMPLE_KERNELS)
def test_sample_kernel_refuses_invalid_shape(name):
    shape = make_unchecked_shape(2, 5, 3, 2, gain=np.nan)
    assert k.sample_work_size(shape) == 0
    assert (
        PUBLIC_KERNELS[name](**make_arguments(name, make_small_case()) | {"shape": shape})
        == k.Status.BAD_SHAPE
    )


@pytest.mark.parametrize("method", SETTINGS)
def test_a_state_of_zeros_is_refused(method):
    values = make_arguments(f"{method}_train", make_small_case()) | {
        "state": np.zeros(1, k.State.dtype)[0]
    }
    assert PUBLIC_KERNELS[f"{method}_train"](**values) == k.Status.BAD_SETTINGS
    assert (values["weights"] == make_small_case().net.weights).all()


@pytest.mark.parametrize("method", SETTINGS)
def test_finished_state_is_rejected_and_weights_are_unchanged(method):
    trainer, values = (
        PUBLIC_KERNELS[f"{method}_train"],
        make_arguments(f"{method}_train", make_small_case()),
    )
    while (status := trainer(**values)) == k.Status.OK:
        pass
    assert status > 0
    values["weights"][:] = 0.25
    assert trainer(**values) == k.Status.BAD_SETTINGS
    assert (values["weights"] == 0.25).all()


@pytest.mark.parametrize("name", PUBLIC_KERNELS)
def test_each_kernel_has_one_signature(name):
    function, valid_arguments = PUBLIC_KERNELS[name], make_arguments(name, make_small_case())
    function(**valid_arguments)
    for (key, value), declared in zip(valid_arguments.items(), function.signatures[0], strict=True):
        if isinstance(value, float):
            function(**valid_arguments | {key: 1})
        elif isinstance(value, np.ndarray):
            if not declared.mutable:
                read_only = value.copy()
                read_only.flags.writeable = False
                function(**valid_arguments | {key: read_only})
            for other in np.repeat(value, 2, axis=0)[::2], np.zeros(value.shape, np.float32):
                with pytest.raises(TypeError, match=f"{name}: {key} must be"):
                    function(**valid_arguments | {key: other})
    assert len(function.signatures) == 1


@pytest.mark.skipif(not numba.config.BOUNDSCHECK, reason="requires NUMBA_BOUNDSCHECK=1")
def test_bounds_checking_catches_out_of_bounds_read():
    with pytest.raises(IndexError):
        dot(np.ones(2), np.ones(3))
    with pytest.raises(IndexError):
        copy_column(np.ones((2, 2)), -1, np.ones(2))


@pytest.mark.skipif(numba.config.BOUNDSCHECK, reason="already under bounds checking")
def test_kernels_pass_their_tests_under_bounds_checking():
    selection = "not subset and not allocate and not ulp and not narrower and not test_cache"
    report = run_python(
        "-m", "pytest", "-v", "tests/kernels", "-k", selection, NUMBA_BOUNDSCHECK="1"
    )
    assert "test_bounds_checking_catches_out_of_bounds_read PASSED" in report
