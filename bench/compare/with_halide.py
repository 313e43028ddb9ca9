# mypy: disable-error-code="import-not-found"
"""Halide as a contender. tuners.py runs this.

Its autoschedulers predict rather than measure, so a trial here is one of them: scheduled, compiled, checked and timed.
Halide lists axes innermost first, which is the reverse of NumPy's order."""

import ctypes
import json
import math
import shutil
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import halide as hl

from .race import Call, race
from .results import THREADS, BenchError, output_of
from .values import Array, Problem, pose
from .workloads import BY_NAME, Workload

AUTOSCHEDULERS = ("Adams2019", "Mullapudi2016", "Li2018")  # all that it has for CPUs

LANES = hl.get_host_target().natural_vector_size(hl.Float(32))

# Halide sees tensors of higher rank as matrices, whose rows are these many axes. More loops would only slow its search.
ROW_AXES = {"core/sum-sqrt-exp": 1, "model/softmax-attention": 3}

i, j = hl.Var("i"), hl.Var("j")


def stage(axes: list[Any], value: Any) -> Any:
    function = hl.Func()
    function[axes] = value
    return function


def total(axes: list[Any], term: Any) -> Any:
    """As an update, since the autoschedulers can't reorder the loops of an inline hl.sum."""
    function = stage(axes, hl.f32(0))
    function[axes] = function[axes] + term
    return function


def concat(shape: tuple[int, ...], x0: Any, x1: Any) -> Any:
    return stage([i, j], hl.select(i < shape[1], x0[hl.min(i, shape[1] - 1), j], x1[0, j]))


def row_sums(length: int, term: Callable[[Any], Any]) -> Any:
    """In lanes and then across them. That is rfactor, which most of the autoschedulers can't apply themselves."""
    steps, lanes = hl.RDom([(0, length // LANES)]), hl.RDom([(0, LANES)])
    return total([j], total([i, j], term(steps.x * LANES + i))[lanes.x, j])


def row_maxima(length: int, x: Any) -> Any:
    steps, lanes = hl.RDom([(0, length // LANES)]), hl.RDom([(0, LANES)])
    peaks = stage([i, j], hl.Float(32).min())
    peaks[i, j] = hl.max(peaks[i, j], x[steps.x * LANES + i, j])
    return stage([j], hl.maximum(peaks[lanes.x, j]))


def sum_sqrt_exp(shape: tuple[int, ...], x: Any) -> Any:
    return stage([i, j], row_sums(shape[1], lambda at: hl.sqrt(hl.exp(x[at, j])))[j])


def softmax(shape: tuple[int, ...], x: Any) -> Any:
    powers = stage([i, j], hl.exp(x[i, j] - row_maxima(shape[1], x)[j]))
    scale = stage([j], 1 / row_sums(shape[1], lambda at: powers[at, j])[j])
    return stage([i, j], powers[i, j] * scale[j])


def layernorm(shape: tuple[int, ...], x: Any, g: Any, b: Any) -> Any:
    mean = stage([j], row_sums(shape[1], lambda at: x[at, j])[j] / shape[1])
    d = stage([i, j], x[i, j] - mean[j])
    squares = row_sums(shape[1], lambda at: d[at, j] * d[at, j])
    scale = stage([j], 1 / hl.sqrt(squares[j] / shape[1] + hl.f32(1e-5)))
    return stage([i, j], d[i, j] * scale[j] * g[i] + b[i])


def bias_gelu(_shape: tuple[int, ...], x: Any, b: Any) -> Any:
    """By way of exp, since hl.tanh is a call of the C library for each lane."""
    y = x[i, j] + b[i]
    return stage([i, j], y / (1 + hl.exp(hl.f32(-2 * 0.7978845608) * (y + hl.f32(0.044715) * y * y * y))))


def matmul(shape: tuple[int, ...], a: Any, b: Any) -> Any:
    depth = hl.RDom([(0, shape[-1])])
    return stage([i, j], total([i, j], a[depth.x, j] * b[i, depth.x])[i, j])


# Each takes the shape of the first input, and the inputs.
DEFINITIONS: dict[str, Callable[..., Any]] = {
    "core/concat-narrow-rows": concat,
    "core/sum-sqrt-exp": sum_sqrt_exp,
    "model/softmax-attention": softmax,
    "model/layernorm": layernorm,
    "model/bias-gelu": bias_gelu,
    "model/transpose-2d": lambda _shape, x: stage([i, j], x[j, i]),
    "matmul/square": matmul,
}


def as_matrices(problem: Problem) -> Problem:
    if (axes := ROW_AXES.get(problem.workload.name)) is None:
        return problem
    rows = math.prod(problem.workload.shape("x")[:axes])
    inputs, expected = ([array.reshape(rows, -1) for array in arrays] for arrays in (problem.inputs, problem.expected))
    return replace(problem, inputs=inputs, expected=expected)


def fix_shape(parameter: Any, array: Array) -> None:
    """Halide gets the sizes as constants, as the other tuners do."""
    for axis, (extent, stride) in enumerate(zip(array.shape[::-1], array.strides[::-1], strict=True)):
        parameter.dim(axis).set_bounds(0, extent).set_stride(stride // array.itemsize).set_estimate(0, extent)


def compile_with(autoscheduler: str, problem: Problem, stem: Path) -> None:
    inputs = [hl.ImageParam(hl.Float(32), array.ndim) for array in problem.inputs]
    output = DEFINITIONS[problem.workload.name](problem.inputs[0].shape, *inputs)
    for parameter, array in zip([*inputs, output.output_buffer()], problem.inputs + problem.expected, strict=True):
        fix_shape(parameter, array)
    output.set_estimates([(0, extent) for extent in problem.expected[0].shape[::-1]])

    options = {"parallelism": str(THREADS)}
    if autoscheduler == "Mullapudi2016" and (cache := last_level_cache()):
        options["last_level_cache_size"] = str(cache)
    hl.load_plugin(str(next(Path(hl.__file__).parent.glob(f"lib*/libautoschedule_{autoscheduler.lower()}.so"))))
    target = hl.get_host_target().with_feature(hl.TargetFeature.NoAsserts).with_feature(hl.TargetFeature.NoBoundsQuery)
    pipeline = hl.Pipeline(output)
    pipeline.apply_autoscheduler(target, hl.AutoschedulerParams(autoscheduler, options))
    files = {hl.OutputFileType.object: f"{stem}.o", hl.OutputFileType.assembly: f"{stem}.s"}
    pipeline.compile_to(files, inputs, "kernel", target.with_feature(hl.TargetFeature.NoRuntime))
    output_of("cc", "-shared", "-Wl,-Bsymbolic", f"{stem}.o", stem.with_name("runtime.o"), "-o", f"{stem}.so")


def last_level_cache() -> int:
    size = output_of("getconf", "LEVEL3_CACHE_SIZE").strip()
    return int(size) if size.isdigit() else 0


def search(workload: Workload, folder: Path) -> None:
    problem = as_matrices(pose(workload))
    hl.compile_standalone_runtime(str(folder / "runtime.o"), hl.get_host_target())
    trials: list[tuple[float, float | None]] = []
    times, notes = {}, []
    seconds = 0.0
    for name in AUTOSCHEDULERS:
        began = time.perf_counter()
        try:
            compile_with(name, problem, folder / name)
            call = load(problem, folder / f"{name}.so")
        except (hl.HalideError, BenchError) as error:
            notes.append(f"Halide's {name} failed: {' '.join(str(error).split())}")
            call = None
        seconds += time.perf_counter() - began  # the race is this benchmark's doing, so Halide is not charged for it
        if call:
            times[name] = race({name: [call]})[name].time_us
        trials.append((seconds, times.get(name)))

    if not times:
        sys.exit("; ".join(notes))
    best = min(times, key=times.__getitem__)
    for suffix in ("so", "s"):
        shutil.copy(folder / f"{best}.{suffix}", folder / f"kernel.{suffix}")
    found = {"seconds": seconds, "trials": trials, "exhausted": True, "schedule": best, "notes": notes}
    (folder / "search.json").write_text(json.dumps(found))


class Buffer(ctypes.Structure):
    """halide_buffer_t, of HalideRuntime.h."""

    _fields_ = (
        ("device", ctypes.c_uint64),
        ("device_interface", ctypes.c_void_p),
        ("host", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("type", ctypes.c_uint8 * 4),
        ("dimensions", ctypes.c_int32),
        ("dim", ctypes.POINTER(ctypes.c_int32)),
        ("padding", ctypes.c_void_p),
    )


def as_buffer(array: Array) -> Any:
    float32 = (2, 32, 1, 0)  # the code of floats, their bits, and one lane
    axes = zip(array.shape[::-1], array.strides[::-1], strict=True)
    bounds = [number for extent, stride in axes for number in (0, extent, stride // array.itemsize, 0)]
    dim = (ctypes.c_int32 * len(bounds))(*bounds)
    buffer = Buffer(host=array.ctypes.data, type=float32, dimensions=array.ndim, dim=dim)
    buffer.array = array  # keeps the memory alive
    return ctypes.pointer(buffer)


def load(problem: Problem, library: Path) -> Call:
    problem = as_matrices(problem)
    outputs = problem.blank_outputs()
    call = partial(ctypes.CDLL(str(library)).kernel, *map(as_buffer, problem.fresh_inputs() + outputs))
    status = call()
    if fault := f"returned {status}" if status else problem.mismatch(outputs, peer=True):
        raise BenchError(f"its kernel {fault}")
    return call


if __name__ == "__main__":
    search(BY_NAME[sys.argv[1]], Path(sys.argv[2]))
