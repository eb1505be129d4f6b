"""Every use of Numba's private interfaces.

A hook for speed must gain about 10% or more. Each states how much a time grows without it, in
the columns of perf/numba_hooks.py, on a Zen 3 with Numba 0.68. The other hooks provide behaviour
that the kernels' contract needs, and that Numba has no public interface for.
"""

import contextlib
import functools
import gc
import hashlib
import inspect
import pickle
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import numba
from llvmlite import ir
from numba import types
from numba.core import (
    caching,
    cgutils,
    codegen,
    compiler,
    lowering,
    registry,
    serialize,
    typed_passes,
    untyped_passes,
)
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import PassManager, register_pass
from numba.core.typing.templates import infer_global

from nbtrain._utils.atomic_write import replace_files

from .signatures import describe_type_error, get_signature

type Function = Callable[..., Any]

TARGET_TRIPLE, CPU_NAME, CPU_FEATURES = registry.cpu_target.target_context.codegen().magic_tuple()

_FLAGS = {
    "nopython": True,
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    # No reference counting, and an allocation is a compile error. Without this: small LM 1.82.
    "_nrt": False,
    # Explicit, because an unset flag is inherited from the first caller.
    "forceinline": False,
    "fastmath": {"contract"},  # no flag that reorders sums or assumes finite values
}
_MAX_INLINED_BLOCKS = 10
_CHECKSUM_SIZE = hashlib.sha256().digest_size
_INDEX = ir.IntType(64)


class ArrayView:
    """A C-contiguous array of one or two dimensions, in the function that `builder` emits."""

    def __init__(self, context: Any, builder: Any, array_type: Any, array: Any) -> None:
        self.context, self.builder, model = context, builder, context.data_model_manager[array_type]
        self._data = model.get(builder, array, "data")
        self.shape = cgutils.unpack_tuple(builder, model.get(builder, array, "shape"))

    def check_bounds(self, index: Any, size: Any) -> None:
        if self.context.enable_boundscheck:
            cgutils.do_boundscheck(self.context, self.builder, index, size)

    def get_pointer(self, *indices: Any) -> Any:
        """Return the address of an item or a row, without a bounds check."""
        offset = indices[0]
        if len(self.shape) == 2:
            offset = self.builder.mul(offset, self.shape[1], flags=["nsw"])
        if len(indices) == 2:
            offset = self.builder.add(offset, indices[1], flags=["nsw"])
        return self.builder.gep(self._data, [offset])

    def get_checked_pointer(self, *indices: Any) -> Any:
        for index, size in zip(indices, self.shape, strict=False):
            self.check_bounds(index, size)
        return self.get_pointer(*indices)

    def make_view(self, view_type: Any, data: Any, *shape: Any) -> Any:
        """Return the array of type `view_type` and this `shape` that starts at `data`."""
        builder, itemsize = self.builder, _INDEX(self.context.get_abi_sizeof(data.type.pointee))
        strides = [builder.mul(itemsize, columns) for columns in shape[1:]] + [itemsize]
        fields = {
            "nitems": functools.reduce(builder.mul, shape),
            "itemsize": itemsize,
            "data": data,
            "shape": cgutils.pack_array(builder, shape),
            "strides": cgutils.pack_array(builder, strides),
        }
        view = self.context.get_constant_null(view_type)
        for name, value in fields.items():
            view = self.context.data_model_manager[view_type].set(builder, view, value, name)
        return view

    def make_slice(self, view_type: Any, start: Any, stop: Any) -> Any:
        """Return array[start:stop]. As in Python, the bounds are clipped to the array's length."""
        for bound in start, stop:
            self.check_bounds(self._select_minimum(bound, _INDEX(0)), _INDEX(1))
        stop = self._select_minimum(stop, self.shape[0])
        start = self._select_minimum(start, stop)
        length = self.builder.sub(stop, start)
        return self.make_view(view_type, self.get_pointer(start), length, *self.shape[1:])

    def _select_minimum(self, a: Any, b: Any) -> Any:
        return self.builder.select(self.builder.icmp_signed("<", a, b), a, b)


class _PlainIndexing(lowering.Lower):  # type: ignore[misc]
    """Indexes float64 arrays as C does, without the wraparound of negative indices.

    Without this: small LM 1.16, predict 1.15, compile 1.10.
    """

    def lower_getitem(self, result_type: Any, node: Any, array: Any, index: Any, call: Any) -> Any:
        if (view := self._load_real_array(array)) is None:
            return super().lower_getitem(result_type, node, array, index, call)
        if isinstance(index_type := self.typeof(index.name), types.SliceType):
            model, bounds = self.context.data_model_manager[index_type], self.loadvar(index.name)
            start, stop = (model.get(self.builder, bounds, name) for name in ("start", "stop"))
            return view.make_slice(result_type, start, stop)
        pointer = view.get_checked_pointer(*self._load_indices(index))
        if isinstance(result_type, types.Array):
            return view.make_view(result_type, pointer, view.shape[1])
        return self.builder.load(pointer)

    def lower_setitem(self, array: Any, index: Any, value: Any, call: Any) -> Any:
        if (view := self._load_real_array(array)) is None:
            return super().lower_setitem(array, index, value, call)
        pointer = view.get_checked_pointer(*self._load_indices(index))
        return self.builder.store(self._cast_var(value, types.float64), pointer)

    def _load_real_array(self, variable: Any) -> ArrayView | None:
        array_type = self.typeof(variable.name)
        if not isinstance(array_type, types.Array) or array_type.dtype != types.float64:
            return None
        return ArrayView(self.context, self.builder, array_type, self.loadvar(variable.name))

    def _load_indices(self, index: Any) -> list[Any]:
        if isinstance(self.typeof(index.name), types.BaseTuple):
            return list(cgutils.unpack_tuple(self.builder, self.loadvar(index.name)))
        return [self.loadvar(index.name)]


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):  # type: ignore[misc]
    _name = "nbtrain_lowering"
    lowering_class = _PlainIndexing


class _SubsetCompiler(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        """Run only the passes that the kernels' subset needs. Without this: compile 1.14."""
        pipeline = PassManager("nbtrain")
        for compiler_pass in (
            untyped_passes.TranslateByteCode,
            untyped_passes.FixupArgs,
            untyped_passes.IRProcessing,
            typed_passes.NopythonTypeInference,
            typed_passes.IRLegalization,
            typed_passes.AnnotateTypes,
            _Lowering,
            typed_passes.NoPythonBackend,
        ):
            pipeline.add_pass(compiler_pass)
        pipeline.finalize()
        return [pipeline]


class _Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    unrolls_loops = False

    def _optimize_functions(self, module: Any) -> None:
        """Only shrink code that kernels optimise again. Without this: compile 1.08 to 1.13."""
        module.data_layout = self._codegen._data_layout
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self._make_pass_builder())

    def _make_pass_builder(self) -> Any:
        """Use -O2, without interleaving or SLP vectorisation. Without this: compile 1.20."""
        options = llvm.create_pipeline_tuning_options(speed_level=2)
        options.loop_vectorization = True
        options.loop_unrolling = self.unrolls_loops
        options.loop_interleaving = options.slp_vectorization = False
        return llvm.create_pass_builder(self._codegen._tm, options)


class _KernelLibrary(_Library):
    """A kernel, which is optimised once, together with its own copy of every callee."""

    def finalize(self) -> None:
        libraries = self._linking_libraries
        for library in libraries:  # the list grows during the loop
            if isinstance(library, _HelperLibrary):
                libraries += [item for item in library._linking_libraries if item not in libraries]
        super().finalize()

    def _optimize_final_module(self) -> None:
        """Run one pipeline, where Numba runs two. Without this: compile 1.35, small LM 1.23."""
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr:  # a callee
                self._internalize_function(function)
                self._limit_inlining(function)
        builder = self._make_pass_builder()
        builder.getModulePassManager().run(self._final_module, builder)

    def _internalize_function(self, function: Any) -> None:
        """Let LLVM remove the arguments that it never reads. Without this: small LM 1.21."""
        function.linkage = "internal"

    def _limit_inlining(self, function: Any) -> None:
        """Do not inline a long callee. Without this: compile 1.18."""
        is_short = len(list(function.blocks)) <= _MAX_INLINED_BLOCKS
        if not is_short and b"alwaysinline" not in b"".join(function.attributes):
            function.add_function_attribute("noinline")


class _HelperLibrary(_Library):
    """A helper, which is optimised and assembled only as part of each kernel that calls it.

    Without this, `_HelperCompiler` and `_HelperDispatcher`: compile 3.75.
    """

    def finalize(self) -> None:
        self._finalized = True


class _KernelCompiler(_SubsetCompiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), function.__name__)
        # A function of reals sums a series, which must be unrolled for its callers to vectorise.
        self.state.library.unrolls_loops = set(self.state.args) == {types.float64}
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class _HelperCompiler(_SubsetCompiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _HelperLibrary(self.state.targetctx.codegen(), function.__name__)
        self.state.flags.no_compile = True
        return super().compile_extra(function)


@functools.cache
def _compute_salt() -> bytes:
    """Hash what all machine code depends on: the compiler, its target and every kernel's source."""
    toolchain = numba.__version__, llvmlite.__version__, numba.config.BOUNDSCHECK
    digest = hashlib.sha256(repr((TARGET_TRIPLE, CPU_NAME, CPU_FEATURES, toolchain)).encode())
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.digest()


class _KernelCache(caching.NullCache):  # type: ignore[misc]
    """One file for `function`, with a checksum. Raises RuntimeError if no directory is writable.

    For correctness: Numba's own cache runs stale code after a change to a callee in another
    file, and raises an exception for a damaged file or executes it.
    """

    def __init__(self, function: Function) -> None:
        self._serializer = caching.CompileResultCacheImpl(function)
        locator = self._serializer.locator
        key = hashlib.sha256(_compute_salt() + locator.get_source_stamp()).hexdigest()[:16]
        self._path = Path(locator.get_cache_path(), f"{self._serializer.filename_base}-{key}.nbc")

    def load_overload(self, _signature: Any, context: Any) -> Any:
        """Return None, so that the kernel is compiled, if the file is unreadable or damaged."""
        with contextlib.suppress(OSError):
            content = self._path.read_bytes()
            checksum, payload = content[:_CHECKSUM_SIZE], content[_CHECKSUM_SIZE:]
            if hashlib.sha256(payload).digest() == checksum:
                return self._serializer.rebuild(context, pickle.loads(payload))
        return None

    def save_overload(self, _signature: Any, result: Any) -> None:
        """Ignore a failed write: the next process compiles the kernel again."""
        if self._serializer.check_cachable(result):
            payload = serialize.dumps(self._serializer.reduce(result))
            with contextlib.suppress(OSError):
                replace_files({self._path: hashlib.sha256(payload).digest() + payload})


@contextlib.contextmanager
def _configure_for_compiling() -> Iterator[None]:
    """Pause the garbage collector, which adds about 9% to the time, and lift NUMBA_DISABLE_JIT.

    That setting would stop Numba from compiling its own `min`, `max` and other built-ins.
    """
    collector_was_enabled, disable_jit = gc.isenabled(), numba.config.DISABLE_JIT
    gc.disable()
    numba.config.DISABLE_JIT = False
    try:
        yield
    finally:
        numba.config.DISABLE_JIT = disable_jit
        if collector_was_enabled:
            gc.enable()


class _LazyDispatcher(registry.CPUDispatcher):  # type: ignore[misc]
    """Compiles the annotated signature on first use, whatever that call passes, and no other.

    For behaviour: given a signature, `njit` would compile every kernel at import.
    """

    def compile(self, _requested: Any = None) -> Any:
        with global_compiler_lock, _configure_for_compiling():
            if not self.overloads:
                self._open_cache()
                super().compile(get_signature(self.py_func))
                self.disable_compile()
            return next(iter(self.overloads.values())).entry_point

    def _open_cache(self) -> None:
        pass

    def __reduce__(self) -> str:
        """Pickle by name. Numba would rebuild the dispatcher without its compiler pipeline."""
        return str(self.__qualname__)


class KernelDispatcher(_LazyDispatcher):
    compile_seconds = 0.0  # of all kernels, including loading from the cache

    def __init__(self, function: Function) -> None:
        super().__init__(function, {}, dict(_FLAGS), _KernelCompiler)

    def _open_cache(self) -> None:
        with contextlib.suppress(RuntimeError, OSError):  # no writable directory: no cache
            self._cache = _KernelCache(self.py_func)

    def _compile_for_args(self, *_args: Any, **_keywords: Any) -> Any:
        with global_compiler_lock:
            start = time.perf_counter()
            self.compile()
            KernelDispatcher.compile_seconds += time.perf_counter() - start
        return self  # dispatches again, and then converts or refuses the arguments

    def _explain_matching_error(self, *args: Any, **_keywords: Any) -> None:
        """Name the argument, as the contract requires. Numba lists only the types of all."""
        names = inspect.signature(self.py_func).parameters
        for name, value, expected in zip(names, args, self.signatures[0], strict=True):
            actual = self.typeof_pyval(value)
            if self.typingctx.can_convert(actual, expected) is None:
                cause = describe_type_error(name, value, actual, expected)
                raise TypeError(f"{self.__name__}: {cause}")


class _HelperDispatcher(_LazyDispatcher):
    def add_overload(self, result: Any) -> None:
        # There is no machine code to identify it by, so callers look it up by its Python function.
        self.targetctx.insert_user_function(self.py_func, result.fndesc, [result.library])
        self.overloads[result.signature.args] = result._replace(entry_point=self.py_func)


def register_helper(function: Function, body: Function, inline: bool = False) -> None:
    """Make compiled code that calls the Python `function` run `body`, compiled."""
    flags = {**_FLAGS, "forceinline": inline, "no_cpython_wrapper": True}
    dispatcher = _HelperDispatcher(body, {}, flags, _HelperCompiler)
    dispatcher.__qualname__ += ".dispatcher"
    function.dispatcher = dispatcher  # type: ignore[attr-defined]  # Numba's reference is weak
    infer_global(function, types.Dispatcher(dispatcher))


def get_record_buffer(record: Any) -> Any:
    """Return `record.data`, which Numba reads to unbox it. Without this: XOR-size 1.10.

    NumPy's own attribute would build a format string on each call.
    """
    owner = getattr(record.base, "base", None)
    is_sole_content = type(owner) is bytearray and len(owner) == record.itemsize
    return owner if is_sole_content else memoryview(record)
