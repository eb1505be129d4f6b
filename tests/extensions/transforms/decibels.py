"""A power ratio in decibels."""

import numpy as np

from nbtrain._preprocessing.transforms import Transform


class Decibels(Transform):
    name = "decibels"

    def apply(self, raw):
        return 10 * np.log10(raw)

    def invert(self, transformed):
        return 10.0 ** (transformed / 10)

    def differentiate(self, raw):
        return 10 / np.log(10) / raw
