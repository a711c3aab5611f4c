"""The one decorator for compiled code, and the machine operations that numba does not expose."""

import hashlib
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

# numba watches only a function's own file. With a digest of them all in each cache entry's name,
# editing a callee cannot leave a stale caller.
_SOURCES = sorted(Path(__file__).parent.glob("*.py"))
_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:10]


def _compile(function: Callable[..., Any], fastmath: Any) -> Any:
    function.__qualname__ += f"_{_DIGEST}"
    options = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": fastmath,
        "no_cfunc_wrapper": True,
    }
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # no directory is writable
        return numba.njit(function, **options)


def jit(function: Callable[..., Any]) -> Any:
    """Compile with sums free to be reordered, so that they vectorise; inf and NaN stay exact."""
    return _compile(function, {"reassoc", "contract", "nsz"})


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
def exp_negative(context: Any, x: Any) -> Any:
    """exp(min(x, 0)) to about one unit in the last place, without branches, so that it vectorises.

    With x = k·ln 2 + r, exp(r) is a Taylor polynomial and 2ᵏ is written into the exponent bits.
    Results so small that their products would be subnormal, and so slow, become zero.
    """
    fraction, bias, degree, floor = (
        (52, 1023, 13, -600.0) if x.bitwidth == 64 else (23, 127, 7, -60.0)
    )
    ln2_high = 0.693359375  # few bits, so that k·ln2_high is exact
    ln2_low = -2.1219444005469058e-4

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (value,) = args
        number, integer = value.type, ir.IntType(x.bitwidth)
        value = builder.select(builder.fcmp_ordered("<", value, number(0)), value, number(0))
        rounder = number(1.5 * 2.0**fraction + bias)
        shifted = builder.fma(value, number(math.log2(math.e)), rounder)
        k = builder.fsub(shifted, rounder)
        r = builder.fma(k, number(-ln2_low), builder.fma(k, number(-ln2_high), value))
        series = number(1 / math.factorial(degree))
        for power in reversed(range(degree)):
            series = builder.fma(series, r, number(1 / math.factorial(power)))
        scale = builder.shl(builder.bitcast(shifted, integer), integer(fraction))
        result = builder.fmul(series, builder.bitcast(scale, number))
        return builder.select(builder.fcmp_ordered(">", value, number(floor)), result, number(0))

    return x(x), generate
