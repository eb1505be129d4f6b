"""A random order of the samples, which is computed and not stored.

A number below base² is two digits in that base. Adding a function of one digit to the other,
modulo `base`, and swapping them, permutes those numbers whatever the function (a Feistel network).
Repeating that until the result is below `count` permutes the numbers below `count`.
"""

from nbtrain.kernels._jit.decorators import helper
from nbtrain.kernels._jit.types import Int64

PRIME = 2**31 - 1  # so that the product of two remainders fits 64 bits
MULTIPLIER = 48271
ROUNDS = 4


@helper
def hash_integer(number: Int64) -> Int64:
    """Return a pseudorandom remainder of PRIME."""
    product = (number % PRIME + 1) * MULTIPLIER % PRIME
    return product * product % PRIME


@helper
def permute_index(index: int, count: int, base: int, key: Int64) -> int:
    """Return the sample at `index` in the order for `key`, which is a hash. base² ≥ count."""
    high = index // base
    low = index % base
    for _ in range(base * base):
        for round_index in range(ROUNDS):
            mixed = (high + hash_integer(key * (round_index + 1) + low)) % base
            high = low
            low = int(mixed)
        if high * base + low < count:
            break
    return high * base + low
