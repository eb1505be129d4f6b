import signal

import pytest
from hypothesis import HealthCheck, settings

from nbtrain._training.backends import selection, shards

# The first example of a test may wait for a kernel to compile.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# A shell's background job inherits an ignored SIGINT, and the Ctrl-C tests would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(params=["compiled", "sharded"])
def backend(request, monkeypatch):
    """Run a test with the compiled and the sharded backend, regardless of data size."""
    if request.param == "sharded":
        monkeypatch.setattr(selection, "SHARDING_COST", 0)
        monkeypatch.setattr(shards, "MIN_SHARD_ROWS", 16)
        monkeypatch.setattr(shards, "MIN_SHARD_COST", 1)
