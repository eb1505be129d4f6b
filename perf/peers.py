"""Packaged trainers, each set up as it was found to be fastest, in float64.

Each takes the problem and a number of steps, and returns a call that trains from the given weights
and gives the mean squared error and the steps accepted. Compilation is not timed. They differ
in their behaviour after convergence, so a problem must not converge within `steps`.
"""

import importlib.util
import warnings
from itertools import pairwise

import numpy as np
import numpy_lm
from scipy import optimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

warnings.simplefilter("ignore", ConvergenceWarning)


def compute_jacobian(sizes, weights, x):
    """Jᵀ, with the residuals of one output after another."""
    layers = numpy_lm.split_layers(sizes, weights)
    biased = [np.vstack([np.ones(len(x)), v.T]) for v in numpy_lm.forward(layers, x)[:-1]]
    delta, blocks = np.eye(sizes[-1])[:, :, None], []
    for layer, below in zip(layers[::-1], biased[::-1], strict=True):
        blocks.append((delta[:, None] * below[:, None]).reshape(layer.size, -1))
        delta = np.tensordot(layer[:, 1:].T, delta, 1) * (1 - below[1:, None] ** 2)
    return np.vstack(blocks[::-1])


def prepare_scipy_lm(sizes, weights, x, y, steps):
    """Use MINPACK with an analytic Jacobian, or TRF with fewer residuals than weights."""

    def compute_errors(w):
        return (numpy_lm.forward(numpy_lm.split_layers(sizes, w), x)[-1] - y).T.ravel()

    def run():
        method = "lm" if y.size >= len(weights) else "trf"
        result = optimize.least_squares(
            compute_errors,
            weights,
            lambda w: compute_jacobian(sizes, w, x).T,
            method=method,
            max_nfev=steps + 1,
        )
        return 2 * result.cost / y.size, result.njev

    return run


def prepare_torch_lm(sizes, weights, x, y, steps):
    import torch
    import torch_levenberg_marquardt as tlm

    torch.set_num_threads(1)
    modules = []
    for (inputs, neurons), w in zip(
        pairwise(sizes), numpy_lm.split_layers(sizes, weights), strict=True
    ):
        linear = torch.nn.Linear(inputs, neurons, dtype=torch.float64)
        linear.load_state_dict({"weight": torch.tensor(w[:, 1:]), "bias": torch.tensor(w[:, 0])})
        modules += [linear, torch.nn.Tanh()]
    model, inputs, targets = torch.nn.Sequential(*modules[:-1]), torch.tensor(x), torch.tensor(y)
    # Slices whose Jacobians are small enough to reuse their memory
    batch = max(2**20 // (len(weights) * sizes[-1]), 256)
    trainer = tlm.training.LevenbergMarquardtModule(
        model, solve_method="cholesky", max_batch_size=batch
    )
    start = trainer.flat_params.clone()

    def run():
        trainer.flat_params.copy_(start)
        trainer.reset()
        step_count, has_stopped = 0, False
        while step_count < steps and not has_stopped:
            _, loss, has_stopped, _ = trainer.training_step(inputs, targets)
            step_count += 1
        return float(loss), step_count

    return run


def prepare_optimistix_lm(sizes, weights, x, y, steps):
    import jax
    import lineax
    import optimistix

    jax.config.update("jax_enable_x64", True)

    def compute_errors(w, data):
        signals, targets = data
        for m, layer in enumerate(numpy_lm.split_layers(sizes, w)):
            signals = (jax.numpy.tanh(signals) if m else signals) @ layer[:, 1:].T + layer[:, 0]
        return signals - targets

    @jax.jit
    def solve(w, data):
        solver = optimistix.LevenbergMarquardt(0, 0, linear_solver=lineax.Normal(lineax.Cholesky()))
        result = optimistix.least_squares(
            compute_errors, solver, w, data, max_steps=2 * steps, throw=False
        )
        return (compute_errors(result.value, data) ** 2).mean(), jax.numpy.maximum(
            result.state.num_accepted_steps, 1
        )

    arguments = jax.device_put((weights, (x, y)))
    solve = solve.lower(*arguments).compile()
    return lambda: tuple(value.item() for value in solve(*arguments))


def find_installed_trainers():
    """Return the LM trainers whose packages are installed, by name."""
    trainers = {
        "SciPy": ("scipy", prepare_scipy_lm),
        "torch-levenberg-marquardt": ("torch_levenberg_marquardt", prepare_torch_lm),
        "Optimistix": ("optimistix", prepare_optimistix_lm),
    }
    return {name: f for name, (module, f) in trainers.items() if importlib.util.find_spec(module)}


def flatten_targets(y):
    return y[:, 0] if y.shape[1] == 1 else y


def make_sklearn_mlp(sizes, x, y, steps=1):
    """Return a tanh, L-BFGS MLP without a penalty, fitted once so that its weights can be set."""
    options = {"activation": "tanh", "solver": "lbfgs", "alpha": 0, "tol": 0, "warm_start": True}
    mlp = MLPRegressor(hidden_layer_sizes=sizes[1:-1], max_iter=1, **options).fit(
        x, flatten_targets(y)
    )
    return mlp.set_params(max_iter=steps)


def set_weights(mlp, sizes, weights):
    layers = numpy_lm.split_layers(sizes, weights)
    mlp.coefs_ = [layer[:, 1:].T.copy() for layer in layers]
    mlp.intercepts_ = [layer[:, 0].copy() for layer in layers]


def prepare_sklearn_lbfgs(sizes, weights, x, y, steps):
    mlp = make_sklearn_mlp(sizes, x, y, steps)

    def run():
        set_weights(mlp, sizes, weights)
        mlp.fit(x, flatten_targets(y))
        return 2 * mlp.loss_, mlp.n_iter_

    return run
