"""The decorators. A function has one signature, from its annotations, and compiles on first use.

decorator    called from compiled code   called from Python
@kernel      compiled                    compiled, and cached on disk
@helper      compiled                    interpreted
@inlined     as @helper, but always inlined, so that the caller's constants specialise it
@data_pass   compiled                    passed to `rows.sum_shards`, which shards the rows
"""

import functools
import inspect
import time
from collections.abc import Callable
from typing import Any, cast

from numba import types
from numba.extending import lower_builtin, type_callable

from .numba_hooks import ArrayView, Function, KernelDispatcher, register_helper
from .signatures import get_signature


def kernel[F: Function](function: F) -> F:
    """Declare a compiled function that Python can call too."""
    dispatcher = KernelDispatcher(function)
    parameters = inspect.signature(function).parameters.values()  # `help` omits Numba's types
    dispatcher.__signature__ = inspect.Signature(
        [p.replace(annotation=p.empty) for p in parameters]
    )
    return cast(F, dispatcher)


def helper[F: Function](function: F) -> F:
    """Declare a function that is compiled into its callers, and is plain Python otherwise."""
    register_helper(function, function)
    return function


def inlined[F: Function](function: F) -> F:
    register_helper(function, function, inline=True)
    return function


def data_pass[F: Function](function: F) -> F:
    """Declare a helper `(rows, ..., sums)` that writes a sum over `rows` to its last argument."""
    shard_kernel = kernel(function)
    shard_kernel.__qualname__ += ".shard_kernel"

    @functools.wraps(function)
    def run_on_all_shards(rows: Any, *args: Any) -> None:
        rows.sum_shards(shard_kernel, *args)

    run_on_all_shards.shard_kernel = shard_kernel  # type: ignore[attr-defined]
    register_helper(run_on_all_shards, function)
    return cast(F, run_on_all_shards)


def register_lowering[F: Function](function: Any, signature: Any = None) -> Callable[[F], F]:
    """Decorate `emit(builder, *arguments)`, which emits the LLVM for a call of `function`.

    It receives each array as an `ArrayView`. The default `signature` is from the annotations.
    """
    signature = signature or get_signature(function)

    def make_typer(context: Any) -> Any:
        def resolve_signature(*actual: Any) -> Any:
            return context.resolve_overload(function, [signature], actual, {})

        resolve_signature.pysig = inspect.signature(function)  # type: ignore[attr-defined]
        return resolve_signature

    def register(emit: F) -> F:
        def lower(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            arguments = [
                ArrayView(context, builder, expected, value)
                if isinstance(expected, types.Array)
                else value
                for expected, value in zip(signature.args, values, strict=True)
            ]
            return emit(builder, *arguments)

        type_callable(function)(make_typer)
        lower_builtin(function, *signature.args)(lower)
        return emit

    return register


def read_clock() -> float:
    """Return the seconds on a clock that stops while kernels compile or load."""
    return time.perf_counter() - KernelDispatcher.compile_seconds
