"""A call of each public kernel, for the scripts that time them."""

import timeit

import numpy as np

from nbtrain import kernels as k
from nbtrain.kernels.gauss_newton.gram import count_pair_sums, has_linear_output

ITERATIONS = 5


def time_call(call):
    """Return the minimum seconds per call, excluding compilation."""
    if (status := call()) < 0:
        raise SystemExit(k.Status(status).message)
    timer = timeit.Timer(call)
    number = max(int(0.02 / timer.timeit(1)), 1)
    return min(timer.repeat(5, number)) / number


def count_gram_flops(net, rows):
    """Count the flops of distinct pairs, excluding padding and symmetric duplicates."""
    shares_sums = has_linear_output(net.shape)
    width, squares = net.sizes[-2] + 1, 1 if shares_sums else net.sizes[-1]
    mirrored = 0 if net.output == "softmax" else squares * width * (width - 1) // 2
    return 2 * rows * (count_pair_sums(net.shape, shares_sums) - mirrored)


def make_kernel_calls(net, x, y, tiling, library=k):
    """Return a call of each kernel in `library`, ordered so that inputs are computed first."""
    shape, w, omega, count = net.shape, net.weights, k.UNWEIGHTED, len(net.weights)
    workspace = tiling, k.workspace(k.lm_work_size(shape, tiling) + k.mlm_work_size(shape, tiling))
    outputs, sse = np.empty_like(y), np.empty(y.shape[1])
    gram, factor = np.empty((2, count, count))
    gradient, step = np.empty((2, count))
    jacobian, inverse = np.empty((len(sse), count)), np.eye(count)
    rules, history = k.StopRules(max_iter=ITERATIONS), k.make_history(ITERATIONS + 1)

    def wrap_trainer(train, settings):
        return lambda: train(
            shape,
            w.copy(),
            x,
            y,
            omega,
            k.UNANCHORED,
            settings,
            rules,
            k.State(),
            history,
            *workspace,
        )

    return {
        "forward": lambda: library.forward(shape, w, x, outputs, *workspace),
        "squared_errors": lambda: library.squared_errors(shape, w, x, y, omega, sse, *workspace),
        "backprop": lambda: library.backprop(shape, w, x, y, omega, gradient, *workspace),
        "jacobian_row": lambda: library.jacobian_row(shape, w, x[0], 0, step, *workspace),
        "normal_equations": lambda: library.normal_equations(
            shape, w, x, y, omega, gram, gradient, *workspace
        ),
        "cholesky": lambda: library.cholesky(gram, 1.0, factor),
        "cholesky_solve": lambda: library.cholesky_solve(factor, gradient, step),
        "output_gradients": lambda: library.output_gradients(
            shape, w, x, y, omega, 0, jacobian, *workspace
        ),
        "mlm_step": lambda: library.mlm_step(jacobian, sse, 1.0, np.empty(count), workspace[1]),
        "dfp_update": lambda: library.dfp_update(step, gradient, inverse, workspace[1]),
        "bfgs_update": lambda: library.bfgs_update(step, gradient, inverse, workspace[1]),
        f"lm_train x{ITERATIONS}": wrap_trainer(library.lm_train, k.LMSettings()),
        f"mlm_train x{ITERATIONS}": wrap_trainer(library.mlm_train, k.MLMSettings()),
        f"bfgs_train x{ITERATIONS}": wrap_trainer(library.bfgs_train, k.SearchSettings()),
        f"dfp_train x{ITERATIONS}": wrap_trainer(library.dfp_train, k.SearchSettings()),
        f"descent_train x{ITERATIONS}": wrap_trainer(library.descent_train, k.SearchSettings()),
        f"backprop_train x{ITERATIONS}": wrap_trainer(
            library.backprop_train, k.BackpropSettings(rate=0.001)
        ),
    }
