import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

from nbtrain import DFP, Model, Network, fit, kernels, plots, train
from tests.processes import run_python

X = np.linspace(-3, 3, 40)
Y = np.c_[np.cos(X), np.sin(X)]


@pytest.fixture
def ax():
    figure = Figure()
    yield figure.subplots()
    figure.draw_without_rendering()


def train_network(method, seed=0, **options):
    return train(Network((1, 4, 2), seed=seed), X, Y, method, max_iter=5, **options)


def get_legend_labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_training_curves_plot_history(ax):
    result = train_network("lm", validation=(X + 1, Y))
    assert plots.training_curves(result, ax=ax) is ax
    training, validation, best_marker = ax.lines
    np.testing.assert_array_equal(training.get_ydata(), result.history["loss"])
    np.testing.assert_array_equal(validation.get_ydata(), result.history["validation_loss"])
    assert (best_marker.get_xdata()[0], ax.get_yscale()) == (result.best_iteration, "log")


def test_compare_runs_plots_each_history(ax):
    one, several = (
        train_network(DFP(layerwise=True)),
        [train_network("bfgs", seed) for seed in range(3)],
    )
    plots.compare_runs({"DFP": one, "BFGS": several}, x="searches", y="sse", ax=ax)
    for line, result in zip(ax.lines, [one, *several], strict=True):
        np.testing.assert_array_equal(line.get_xdata(), result.history["searches"])
        np.testing.assert_array_equal(line.get_ydata(), result.history["sse"])
    assert len({line.get_color() for line in ax.lines}) == 2
    assert (get_legend_labels(ax), ax.get_yscale()) == (["DFP", "BFGS"], "log")


def test_compare_runs_takes_losses_and_the_kernels_history():
    history = kernels.make_history(3)
    history["loss"] = 3, 2, 1
    ax = plots.compare_runs({"mine": [5.0, 4.0], "kernel": history})
    assert [line.get_ydata().tolist() for line in ax.lines] == [[5, 4], [3, 2, 1]]


def test_a_fit_of_one_input_is_a_curve(ax):
    net = Network((1, 4, 2))
    plots.fit_against_data(net, X, Y, ax=ax)
    for c, (dots, curve) in enumerate(zip(ax.lines[::2], ax.lines[1::2], strict=True)):
        np.testing.assert_array_equal(dots.get_xydata(), np.c_[X, Y[:, c]])
        np.testing.assert_array_equal(curve.get_ydata(), net.predict(curve.get_xdata())[:, c])
    assert len(ax.lines) == 4


def test_a_fit_of_a_table_is_drawn_against_a_named_column(ax):
    table = pd.DataFrame({"a": X, "b": X**2})
    model = fit(table, 50 * Y[:, 0], max_iter=5)
    plots.fit_against_data(model, table[["b", "a"]], 50 * Y[:, 0], column="b", ax=ax)
    np.testing.assert_array_equal(ax.lines[1].get_xydata(), np.c_[X**2, model.predict(table)])
    assert ax.get_xlabel() == "b"
    plots.fit_against_data(model, table.to_numpy(), Y[:, 0], column="a", ax=ax)
    assert ax.get_xlabel() == "a"


def test_names_are_not_parsed_as_markup(ax):
    table = pd.DataFrame({"cost in $ ^^ per $": X, "_b": X**2})
    plots.fit_against_data(fit(table, table, max_iter=1), table, table, ax=ax)
    assert len(get_legend_labels(ax)) == 4


def test_without_axes_there_is_a_new_figure():
    matplotlib.use("agg")
    ax = plots.training_curves(train_network("lm"))
    assert ax.figure is pyplot.gcf()
    pyplot.close(ax.figure)


def test_invalid_arguments_raise_descriptive_errors(ax):
    with pytest.raises(ValueError, match=r"x for runs\['LM'\] must be one of 'iteration', 'loss'"):
        plots.compare_runs({"LM": train_network("lm")}, x="searches", ax=ax)
    with pytest.raises(TypeError, match=r"model\.results"):
        plots.training_curves(fit(X, Y, max_iter=1), ax=ax)
    with pytest.raises(ValueError, match="is empty"):
        plots.compare_runs({"LM": []}, ax=ax)
    for column in 1, 0.0, True, "a":
        with pytest.raises((ValueError, TypeError), match="column must be"):
            plots.fit_against_data(Network((1, 2)), X, Y, column=column, ax=ax)


def test_matplotlib_loads_only_on_first_use():
    loaded = "print('matplotlib' in sys.modules)"
    script = f"import sys, nbtrain; {loaded}; nbtrain.plots.compare_runs; {loaded}"
    assert run_python("-c", script).split() == ["False", "True"]


def test_diagnostic_plots_omit_missing_targets():
    y = pd.DataFrame(np.where(np.arange(80).reshape(40, 2) == 1, np.nan, Y), columns=["c", "s"])
    model, (left, right) = fit(X, y, max_iter=3), Figure().subplots(1, 2)
    predicted, actual = model.predict(X)[1:, 1], Y[1:, 1]
    assert plots.predicted_against_actual(model, X, y[["s", "c"]], output="s", ax=left) is left
    assert plots.residuals(model, X, y, output=1, ax=right) is right
    np.testing.assert_array_equal(left.lines[0].get_xydata(), np.c_[actual, predicted])
    np.testing.assert_array_equal(right.lines[0].get_ydata(), actual - predicted)
    assert left.get_title() == f"RMSE {np.sqrt(np.mean((actual - predicted) ** 2)):.3g}"


def test_an_interval_is_drawn_with_other_inputs_at_their_medians(ax):
    x = np.c_[X, X**2]
    model = fit(x, Y[:, 1] + 0.1 * np.cos(40 * X), max_iter=5)
    plots.fit_with_interval(model, x, Y[:, 1], level=0.8, ax=ax)
    grid, curve = ax.lines[1].get_data()
    x_query = np.c_[grid, np.full(len(grid), np.median(X**2))]
    np.testing.assert_array_equal(curve, model.predict(x_query))
    band = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert set(band) == set(np.ravel(model.interval(x_query, 0.8)))
    assert grid[0] < X[0]
    assert "80% interval" in get_legend_labels(ax)


def test_a_classifier_gets_a_confusion_matrix(ax):
    model = Model([Network((1, 2), output="softmax", weights=[0, -1, 0, 1])], classes=["-", "+"])
    plots.predicted_against_actual(model, [-2, -1, 1, 2], ["-", "+", "+", "+"], ax=ax)
    assert ax.images[0].get_array().tolist() == [[1, 0], [1, 2]]
    with pytest.raises(ValueError, match="no residuals"):
        plots.residuals(model, [1], ["+"], ax=ax)


@pytest.mark.parametrize(
    ("y", "from_parts", "panels"),
    [(Y, False, 5), (np.where(X > 0, "$a^^", "b$"), False, 5), (Y, True, 4)],
)
def test_a_report_is_one_figure(y, from_parts, panels):
    model, figure = fit(X, y, max_iter=3), Figure(figsize=(8, 10), layout="constrained")
    model = Model(model.networks) if from_parts else model
    assert plots.report(model, X, y, figure=figure) is figure
    figure.draw_without_rendering()
    assert len(figure.axes) == panels
    assert figure.axes[0].texts[0].get_text().startswith("nbtrain.Model: 1 input")
