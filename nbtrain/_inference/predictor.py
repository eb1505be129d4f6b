"""The base of `Network` and `Model`: it caches the `Ensemble` that predicts for them."""

import threading
from typing import Any

from .ensemble import Ensemble

_CACHE_LOCK = threading.Lock()  # so that no thread caches an ensemble of replaced attributes


class Predictor:
    _cached_ensemble: Ensemble | None = None

    def _make_ensemble(self) -> Ensemble:
        raise NotImplementedError

    @property
    def _ensemble(self) -> Ensemble:
        ensemble = self._cached_ensemble
        if ensemble is None:
            with _CACHE_LOCK:
                ensemble = vars(self)["_cached_ensemble"] = self._make_ensemble()
        return ensemble

    def _replace_attribute(self, name: str, value: Any) -> None:
        with _CACHE_LOCK:
            object.__setattr__(self, name, value)
            vars(self).pop("_cached_ensemble", None)

    def __getstate__(self) -> dict[str, Any]:
        """Omit the cache: joblib would unpickle its arrays as copies of the networks' weights."""
        state = vars(self).copy()
        state.pop("_cached_ensemble", None)
        return state
