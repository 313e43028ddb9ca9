# mypy: disable-error-code="import-not-found"
"""The machine's limit as a contender: bare multiply-adds for a matrix product, and bare memory traffic otherwise."""

import ctypes
from functools import partial
from pathlib import Path

import numpy as np

from .race import Call
from .results import THREADS, output_of
from .values import Problem, aligned_copy


def build(folder: Path) -> ctypes.CDLL:
    options = ["-O2", "-march=native", "-ffp-contract=fast", "-fopenmp", "-fPIC", "-shared"]
    output_of("gcc", *options, Path(__file__).with_suffix(".c"), "-o", folder / "limit.so")
    return ctypes.CDLL(str(folder / "limit.so"))


def variants(library: ctypes.CDLL, problem: Problem) -> list[Call]:
    workload = problem.workload
    if "@" in workload.expression:
        count = problem.expected[0].size * problem.inputs[0].shape[-1]
        return [partial(library.limit_multiply_add, ctypes.c_int64(count), ctypes.c_float(0.5), THREADS)]

    read = workload.bytes_read or sum(array.nbytes for array in problem.inputs)
    written = sum(want.size * dtype.itemsize for want, dtype in zip(problem.expected, problem.dtypes, strict=True))
    source = aligned_copy(np.ones(read // 4, np.float32)).ctypes.data_as(ctypes.c_void_p)
    sink = aligned_copy(np.ones(written // 4, np.float32)).ctypes.data_as(ctypes.c_void_p)
    if workload.updated and not workload.bytes_read:  # it writes where it has just read
        sink = source
    move = partial(library.limit_move, source, ctypes.c_int64(read), sink, ctypes.c_int64(written))
    return [partial(move, past_cache, threads) for past_cache in (False, True) for threads in {1, THREADS}]
