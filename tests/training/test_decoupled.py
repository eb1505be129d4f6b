import numpy as np
import pytest

from nbtrain import MLM, Network, Status, train, train_decoupled
from perf.problems import make_synthetic_data

X, Y = make_synthetic_data((2, 3), 80)
Y = Y / 2


@pytest.mark.parametrize("hidden", [(), (4,), (4, 2)])
def test_merged_network_matches_single_output_networks(hidden):
    net = Network((2, *hidden, 3), "bipolar", "tanh", gain=1.5 if hidden else None)
    start, options = net.weights.copy(), {"max_iter": 8, "regularize": 0.01}
    validation = X[60:], Y[60:]
    merged, results = train_decoupled(
        net, X[:60], Y[:60], MLM(slope=True), validation=validation, **options
    )
    assert merged.sizes == (2, *(3 * size for size in hidden), 3)
    np.testing.assert_array_equal(net.weights, start)
    for c, result in enumerate(results):
        *lower, top = (net.layer(m) for m in range(1, len(net.sizes)))
        layers = [(layer[:, 1:], layer[:, 0]) for layer in (*lower, top[c : c + 1])]
        single_output_net = Network.from_layers(
            layers, "bipolar", "tanh", gain=1.5 if hidden else None
        )
        validation = X[60:], Y[60:, c]
        expected = train(
            single_output_net, X[:60], Y[:60, c], MLM(slope=True), validation=validation, **options
        )
        assert result.loss == expected.loss < result.history["loss"][0]
        np.testing.assert_allclose(
            merged.predict(X)[:, c], single_output_net.predict(X)[:, 0], atol=1e-15
        )


def test_every_output_has_result_after_timeout():
    _, results = train_decoupled(Network((2, 4, 3)), X, Y, max_seconds=0)
    assert [result.status for result in results] == [Status.TIME_LIMIT] * 3


def test_invalid_target_error_names_original_column():
    y = Y.copy()
    y[5, 2] = np.inf
    with pytest.raises(ValueError, match="row 5, column 2"):
        train_decoupled(Network((2, 4, 3)), X, y)
