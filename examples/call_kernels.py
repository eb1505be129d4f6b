"""Levenberg-Marquardt from the raw kernels, with buffers that the caller owns.

A 1-5-2 network learns cos x and sin x three ways: by a loop of our own run by Python, by the same
loop compiled, and by the kernels' own trainer.
"""

import numba
import numpy as np

from nbtrain import kernels as k

ITERATIONS = 100


def train_textbook_lm(shape, w, x, y, omega, tiling, work):
    """Train `w` in place by textbook LM, and return the mean squared error."""
    gram, factor = np.empty((len(w), len(w))), np.empty((len(w), len(w)))
    gradient, step, sse = np.empty(len(w)), np.empty(len(w)), np.empty(y.shape[1])
    if k.squared_errors(shape, w, x, y, omega, sse, tiling, work) != k.Status.OK:
        raise ValueError("the arrays do not fit the shape")
    mu, best_sse = 1e-3, sse.sum()
    for _ in range(ITERATIONS):
        k.normal_equations(shape, w, x, y, omega, gram, gradient, tiling, work)
        while mu < 1e10:
            if k.cholesky(gram, mu, factor) == k.Status.OK:
                k.cholesky_solve(factor, gradient, step)
                k.squared_errors(shape, w - step, x, y, omega, sse, tiling, work)
                if sse.sum() < best_sse:
                    w -= step
                    mu, best_sse = mu * 0.1, sse.sum()
                    break
            mu *= 10
    return best_sse / y.size


def main():
    x = np.linspace(-np.pi, np.pi, 63)[:, None]
    y = np.hstack([np.cos(x), np.sin(x)])
    shape = k.make_shape((1, 5, 2), k.Activation.TANH)
    initial_weights = np.random.default_rng(0).normal(0, 0.5, k.weight_count(shape))
    tiling = k.make_tiling(shape, len(x))

    work = k.workspace(k.normal_equations_work_size(shape, tiling))
    for name, loop in (
        ("own loop, in Python", train_textbook_lm),
        ("own loop, in @njit", numba.njit(train_textbook_lm)),
    ):
        loss = loop(shape, initial_weights.copy(), x, y, k.UNWEIGHTED, tiling, work)
        print(f"{name + ':':<22}MSE {loss:.3e}")

    w, work = initial_weights.copy(), k.workspace(k.lm_work_size(shape, tiling))
    settings, rules, state = k.LMSettings(), k.StopRules(max_iter=ITERATIONS), k.State()
    history = k.make_history(ITERATIONS + 1)
    data = x, y, k.UNWEIGHTED, k.UNANCHORED
    status = k.lm_train(shape, w, *data, settings, rules, state, history, tiling, work)
    loss = history["loss"][state.recorded - 1]
    print(f"{'lm_train:':<22}MSE {loss:.3e}, status {k.Status(status).name}")
    print(f"w[2,1,0], the first output's bias, is {w[k.weight_index(shape, 2, 1, 0)]:.4f}")


if __name__ == "__main__":
    main()
