"""The one decorator for compiled code, and the machine operations that numba does not expose."""

import hashlib
import math
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, is_jitted

# numba watches only a function's own file. With a digest of them all in each cache entry's name,
# editing a callee, or a constant of arrays.py, cannot leave a stale caller.
_SOURCES = [*sorted(Path(__file__).parent.glob("*.py")), Path(__file__).parents[1] / "arrays.py"]
_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:10]
_REORDER = {"reassoc", "contract", "nsz"}


def _compile(function: Callable[..., Any], fastmath: Any, hidden: bool = False) -> Any:
    function.__qualname__ += f"_{_DIGEST}"
    options = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": fastmath,
        "no_cfunc_wrapper": True,
        # Counting references to each array passed costs more than a short loop, and only a
        # function that allocates needs it.
        "_nrt": "empty" in function.__code__.co_names,
        # Unpacking arguments from Python is most of what compiling a small function costs.
        "no_cpython_wrapper": hidden or function.__name__.startswith("_"),
    }
    try:
        compiled = numba.njit(function, cache=True, **options)
    except RuntimeError:  # no directory is writable
        compiled = numba.njit(function, **options)
    if is_jitted(compiled):  # as it is unless NUMBA_DISABLE_JIT is set
        compiled.compile = _undisturbed()(compiled.compile)
    return compiled


@contextmanager
def _undisturbed() -> Iterator[None]:
    """Hold Ctrl-C back until one function is compiled: LLVM calls into Python, and an exception
    there is lost or leaves it in a state that crashes."""
    main = threading.current_thread() is threading.main_thread()
    if not main or not callable(signal.getsignal(signal.SIGINT)):
        yield
        return
    pressed: list[Any] = []
    handler: Any = signal.signal(signal.SIGINT, lambda *arguments: pressed.append(arguments))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if pressed:
            handler(*pressed[0])


def jit(function: Callable[..., Any]) -> Any:
    """Compile with sums free to be reordered, so that they vectorise; inf and NaN stay exact."""
    return _compile(function, _REORDER)


def inner(function: Callable[..., Any]) -> Any:
    """As `jit`, for a function that only compiled code may call, as a private one is too."""
    return _compile(function, _REORDER, hidden=True)


def strict_jit(function: Callable[..., Any]) -> Any:
    """Compile with every operation rounded as written."""
    return _compile(function, False)


@intrinsic
def fma(context: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c with a single rounding."""
    return a(a, a, a), lambda context, builder, signature, args: builder.fma(*args)


@intrinsic
def bits(context: Any, x: Any) -> Any:
    """A float64's bits as an integer, which orders non-negative floats as they order themselves."""
    return types.int64(x), lambda context, builder, signature, args: builder.bitcast(
        args[0], ir.IntType(64)
    )


@intrinsic
def prefetch(context: Any, address: Any) -> Any:
    """Start loading the cache line at this address, which need not be valid."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer, integer = builder.inttoptr(args[0], cgutils.voidptr_t), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, integer, integer, integer])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [pointer, integer(0), integer(3), integer(1)])

    return types.void(address), generate


@intrinsic
def exp(context: Any, x: Any) -> Any:
    """exp(x) to about one unit in the last place, without branches, so that it vectorises.

    With x = k·ln 2 + r, exp(r) is a Taylor polynomial and 2ᵏ is written into the exponent bits.
    Results so small that their products would be subnormal, and so slow, become zero; results as
    large stop growing.
    """
    fraction, bias, degree, limit = (
        (52, 1023, 13, 600.0) if x.bitwidth == 64 else (23, 127, 7, 60.0)
    )
    ln2_high = 0.693359375  # few bits, so that k·ln2_high is exact
    ln2_low = -2.1219444005469058e-4

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (value,) = args
        number, integer = value.type, ir.IntType(x.bitwidth)
        value = builder.select(
            builder.fcmp_ordered("<", value, number(limit)), value, number(limit)
        )
        rounder = number(1.5 * 2.0**fraction + bias)
        shifted = builder.fma(value, number(math.log2(math.e)), rounder)
        k = builder.fsub(shifted, rounder)
        r = builder.fma(k, number(-ln2_low), builder.fma(k, number(-ln2_high), value))
        series = _polynomial(builder, r, [1 / math.factorial(power) for power in range(degree + 1)])
        scale = builder.shl(builder.bitcast(shifted, integer), integer(fraction))
        result = builder.fmul(series, builder.bitcast(scale, number))
        return builder.select(builder.fcmp_ordered(">", value, number(-limit)), result, number(0))

    return x(x), generate


@intrinsic
def log1p(context: Any, x: Any) -> Any:
    """log(1 + x) for a float64 in [0, 1], without branches: the series of 2·atanh(x / (2 + x))."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        z = builder.fdiv(args[0], builder.fadd(args[0], args[0].type(2)))
        return builder.fmul(
            z, _polynomial(builder, builder.fmul(z, z), [2 / k for k in range(1, 35, 2)])
        )

    return x(x), generate


def _polynomial(builder: Any, x: Any, coefficients: list[float]) -> Any:
    value = x.type(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        value = builder.fma(value, x, x.type(coefficient))
    return value
