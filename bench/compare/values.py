# mypy: disable-error-code="import-not-found"
"""A workload's inputs, its right outputs, and the check of a contender's outputs against those."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .workloads import Workload

Array = Any  # of whichever library is at hand

CACHE_LINE = 64

# The error allowed to TensorTune, as a fraction of an element's size plus the average element's.
TOLERANCE = {"float16": 1e-3, "float32": 1e-5, "float64": 1e-12}
# A peer only has to show that it computes the same thing, so plain sums and fast math pass.
PEER_TOLERANCE = 2e-3


def softmax(x: Array, axis: int) -> Array:
    powers = np.exp(x - x.max(axis, keepdims=True))
    powers /= powers.sum(axis, keepdims=True)
    return powers


NUMPY_NAMES = vars(np) | {"softmax": softmax, "rsqrt": lambda x: 1 / np.sqrt(x), "dense": np.ascontiguousarray}


def define(workload: Workload, names: dict[str, Any], library: str = "") -> Callable[..., list[Array]]:
    """The workload as a function from its inputs to its outputs, over one library's `names`.

    Those include `dense`, which turns a strided view into a tensor of its own, as a kernel has to."""
    *statements, last = workload.spellings.get(library, workload.expression).split("; ")
    if workload.updated:
        statements += [last, f"return [{', '.join(workload.updated)}]"]
    else:
        statements += [f"return [dense(result) for result in [{last}]]"]
    scope = {name: value for name, value in names.items() if not name.startswith("_")}
    exec(f"def function({', '.join(workload.inputs)}): {'; '.join(statements)}", scope)
    function: Callable[..., list[Array]] = scope["function"]
    return function


def aligned_copy(array: Array) -> Array:
    spare = np.empty(array.nbytes + CACHE_LINE, np.uint8)
    copy = np.ndarray(array.shape, array.dtype, spare, offset=-spare.ctypes.data % CACHE_LINE)
    np.copyto(copy, array)
    return copy


def draw(kind: str, shape: tuple[int, ...], generator: Any) -> Array:
    uniform = generator.random(shape)
    if kind == "positive":
        return uniform + 0.5
    if kind == "sparse":  # `any` of 128 is then true half of the time
        return uniform < np.log(2) / 128
    if kind == "spaced":  # equal or far apart, so that rounding can't decide an index
        return np.floor(uniform * 2048) / 1024 - 1
    return 2 * uniform - 1


@dataclass(frozen=True)
class Problem:
    workload: Workload
    inputs: list[Array]
    expected: list[Array]  # computed in float64
    dtypes: list[Any]

    def fresh_inputs(self) -> list[Array]:
        return [aligned_copy(array) for array in self.inputs]

    def blank_outputs(self) -> list[Array]:
        """Filled with a value that shows up an element that was never written."""
        pairs = zip(self.expected, self.dtypes, strict=True)
        return [aligned_copy(np.full(want.shape, 99, dtype)) for want, dtype in pairs]

    def mismatch(self, outputs: Sequence[Array], *, peer: bool) -> str | None:
        for got, want, dtype in zip(map(np.asarray, outputs), self.expected, self.dtypes, strict=True):
            if (got.shape, got.dtype) != (want.shape, dtype):
                return f"gave {got.dtype}{list(got.shape)} for {dtype}{list(want.shape)}"
            if dtype.kind == "f":
                tolerance = PEER_TOLERANCE if peer else TOLERANCE[dtype.name]
                wrong = ~np.isclose(got, want, rtol=tolerance, atol=tolerance * np.abs(want).mean())
            else:
                wrong = got != want
            if wrong.any():
                return f"got {wrong.sum()} of {wrong.size} wrong, such as {got[wrong][0]} for {want[wrong][0]}"
        return None


def pose(workload: Workload) -> Problem:
    generator = np.random.default_rng(0)
    inputs = [draw(workload.values, workload.shape(name), generator).astype(workload.dtype) for name in workload.inputs]
    expected = define(workload, NUMPY_NAMES)(*(x.astype("float64" if x.dtype.kind == "f" else x.dtype) for x in inputs))
    dtypes = [np.dtype(workload.dtype) if want.dtype.kind == "f" else want.dtype for want in expected]
    return Problem(workload, inputs, expected, dtypes)
