"""The papers' methods on NumPy and BLAS, as baselines: no package offers them.

Hidden layers are tanh and the output is linear. Each trainer takes (sizes, weights, x, y,
iterations), makes the steps that nbtrain does, and returns the mean squared error.
"""

import numpy as np
from numpy_lm import forward, split_layers
from scipy import optimize
from scipy.linalg import blas, lapack

CHUNK_ROWS = 512  # so that a chunk's temporary arrays stay in the cache


def forward_chunks(layers, x, y):
    """Yield the signals and the errors of each chunk of rows."""
    for first in range(0, len(x), CHUNK_ROWS):
        signals = forward(layers, x[first : first + CHUNK_ROWS])
        yield signals, signals[-1] - y[first : first + CHUNK_ROWS]


def add_gradient(layers, signals, delta, sums):
    """Add the gradient of the lowest len(sums) layers to `sums`, one matrix per layer."""
    for m in reversed(range(len(layers))):
        if m < len(sums):
            sums[m][:, 0] += delta.sum(axis=0)
            sums[m][:, 1:] += delta.T @ signals[m]
        if m:
            delta = np.dot(delta, layers[m][:, 1:])
            delta *= 1 - signals[m] ** 2


def compute_half_sse(layers, x, y):
    return sum(np.vdot(errors, errors) for _, errors in forward_chunks(layers, x, y)) / 2


def compute_half_sse_and_gradient(weights, sizes, x, y):
    layers, gradient, total = split_layers(sizes, weights), np.zeros_like(weights), 0.0
    sums = split_layers(sizes, gradient)
    for signals, errors in forward_chunks(layers, x, y):
        total += np.vdot(errors, errors)
        add_gradient(layers, signals, errors, sums)
    return total / 2, gradient


def train_scipy_lbfgs(sizes, weights, x, y, iterations):
    """Run L-BFGS-B, as scikit-learn's "lbfgs" does. SciPy's BFGS is slower: its update is O(N³)."""
    options = {"maxiter": iterations, "ftol": 0, "gtol": 0}
    data = sizes, x, y
    result = optimize.minimize(
        compute_half_sse_and_gradient, weights, data, "L-BFGS-B", jac=True, options=options
    )
    return 2 * result.fun / y.size


def train_mlm(sizes, weights, x, y, iterations, mu=0.01):
    def evaluate_weights(weights):
        parts = list(forward_chunks(split_layers(sizes, weights), x, y))
        return parts, sum(np.einsum("pk,pk->k", errors, errors) for _, errors in parts)

    parts, sse = evaluate_weights(weights)
    for _ in range(iterations):
        layers, jacobian = split_layers(sizes, weights), np.zeros((sizes[-1], len(weights)))
        for c, row in enumerate(jacobian):
            *hidden, top = split_layers(sizes, row)
            output_layers, sums = [*layers[:-1], layers[-1][c : c + 1]], [*hidden, top[c : c + 1]]
            for signals, errors in parts:
                add_gradient(output_layers, signals, 2 * errors[:, c : c + 1], sums)
        gram = jacobian @ jacobian.T
        while True:
            trial = weights - np.linalg.solve(gram + mu * np.eye(len(gram)), sse) @ jacobian
            parts, trial_sse = evaluate_weights(trial)
            if trial_sse @ trial_sse < sse @ sse:
                break
            mu *= 10
        weights, sse, mu = trial, trial_sse, mu / 2
    return sse.sum() / y.size


def search_line_doubling(compute_error, start):
    """Return a step length and its error; the length is 0 if no error is below `start`."""
    t, error = 1.0, compute_error(1.0)
    if error < start:
        while (next_error := compute_error(2 * t)) < error:
            t, error = 2 * t, next_error
        return t, error
    for _ in range(40):
        t /= 2
        if (error := compute_error(t)) < start:
            return t, error
    return 0.0, start


def optimise_layer(layers, x, y):
    """QN1 and QN2 with DFP, in place, for the first of `layers`. `x` is the signals below it."""
    layer = layers[0]

    def compute_gradient():
        sums = [np.zeros_like(layer)]
        for signals, errors in forward_chunks(layers, x, y):
            add_gradient(layers, signals, errors, sums)
        return sums[0].ravel()

    inverse, old_gradient, error = (
        np.eye(layer.size, order="F"),
        compute_gradient(),
        compute_half_sse(layers, x, y),
    )
    for _ in range(layer.size):
        direction = blas.dsymv(-1.0, inverse, old_gradient).reshape(layer.shape)
        t, error = search_line_doubling(
            lambda t, d=direction: compute_half_sse([layer + t * d, *layers[1:]], x, y), error
        )
        if t == 0:
            return
        layer[:] += t * direction
        step, new_gradient = t * direction.ravel(), compute_gradient()
        change, old_gradient = new_gradient - old_gradient, new_gradient
        u = blas.dsymv(1.0, inverse, change)
        if step @ change > 0 and u @ change > 0:
            blas.dsyr(1 / (step @ change), step, a=inverse, overwrite_a=1)
            blas.dsyr(-1 / (u @ change), u, a=inverse, overwrite_a=1)


def train_layerwise_dfp(sizes, weights, x, y, iterations):
    layers = split_layers(sizes, weights.copy())
    for _ in range(iterations):
        signals = forward(layers, x)
        for m in reversed(range(len(layers))):
            optimise_layer(layers[m:], signals[m], y)
    return 2 * compute_half_sse(layers, x, y) / y.size


def train_descent(sizes, weights, x, y, iterations):
    """Run steepest descent on all weights, with the doubling line search."""
    for _ in range(iterations):
        error, gradient = compute_half_sse_and_gradient(weights, sizes, x, y)
        t, error = search_line_doubling(
            lambda t, w=weights, g=gradient: compute_half_sse(split_layers(sizes, w - t * g), x, y),
            error,
        )
        weights = weights - t * gradient
    return 2 * error / y.size


def train_backprop(sizes, weights, x, y, iterations, rate=0.001):
    layers = split_layers(sizes, weights.copy())
    for _ in range(iterations):
        for sample, target in zip(x, y, strict=True):
            signals = forward(layers, sample)
            delta = rate * (signals[-1] - target)
            for m in reversed(range(len(layers))):
                below = delta @ layers[m][:, 1:] * (1 - signals[m] ** 2) if m else None
                layers[m][:, 0] -= delta
                layers[m][:, 1:] -= delta[:, None] * signals[m]
                delta = below
    return 2 * compute_half_sse(layers, x, y) / y.size


def train_dual_lm(sizes, weights, x, y, iterations, mu=1e-3):
    """Textbook LM from JJᵀ, which is found from the layers' structure, as nbtrain finds it."""
    rows, outputs = y.shape

    def compute_errors(trial):
        signals = forward(split_layers(sizes, trial), x)
        return signals, (signals[-1] - y).T.ravel()

    signals, errors = compute_errors(weights)
    for _ in range(iterations):
        delta, gram, parts = np.repeat(np.eye(outputs), rows, axis=0), 0.0, []
        for layer, below in zip(split_layers(sizes, weights)[::-1], signals[-2::-1], strict=True):
            biased = np.c_[np.ones(rows), below]
            products = (delta @ delta.T).reshape(outputs, rows, outputs, rows)
            products *= (biased @ biased.T)[:, None]
            gram = np.add(products, gram, out=products)
            parts.insert(0, (delta, biased))
            if below is not x:
                delta = (delta @ layer[:, 1:]) * np.tile(1 - below**2, (outputs, 1))
        while mu < 1e10:
            damped = gram.reshape(y.size, y.size).copy()
            damped.flat[:: y.size + 1] += mu
            _, dual_solution, failed = lapack.dposv(damped.T, errors, lower=1, overwrite_a=1)
            seeds = (
                (d * dual_solution[:, None]).reshape(outputs, rows, -1).sum(0) for d, _ in parts
            )
            step = np.concatenate([s.T @ v for s, (_, v) in zip(seeds, parts, strict=True)], None)
            trial_signals, trial_errors = compute_errors(weights - step)
            if not failed and trial_errors @ trial_errors < errors @ errors:
                weights, signals, errors, mu = weights - step, trial_signals, trial_errors, mu / 10
                break
            mu *= 10
    return errors @ errors / y.size


def compute_jacobian(layers, x, jacobian):
    """Write J to an array of shape (outputs, weights, rows), the fastest layout for NumPy."""
    biased = [np.vstack([np.ones(len(x)), signal.T]) for signal in forward(layers, x)[:-1]]
    for output, transposed in enumerate(jacobian):
        delta, stop = np.zeros((len(jacobian), len(x))), len(transposed)
        delta[output] = 1
        for layer, inputs in zip(layers[::-1], biased[::-1], strict=True):
            block = transposed[stop - layer.size : stop].reshape(*layer.shape, len(x))
            np.multiply(delta[:, None], inputs, out=block)
            stop -= layer.size
            if stop > 0:
                delta = (layer[:, 1:].T @ delta) * (1 - inputs[1:] ** 2)
