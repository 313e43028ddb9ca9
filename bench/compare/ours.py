"""TensorTune as a contender: tuned and exported through its command line, and called as a C library."""

import ctypes
import functools
import json
import sqlite3
from contextlib import closing
from pathlib import Path

from .race import Call
from .results import BenchError, Json, Settings, output_of
from .values import Problem
from .workloads import Workload


def flags(workload: Workload, folder: Path) -> list[str]:
    shapes = [f"--shape={name}={shape}" for name, shape in workload.inputs.items()]
    return [f"--expr={workload.expression}", *shapes, f"--dtype={workload.dtype}", f"--db={folder / 'tune.db'}"]


def tune(settings: Settings, workload: Workload, folder: Path) -> Json:
    """Runs a campaign. Returns its length, and when each trial ended with what time, or None for a failure."""
    summary = json.loads(output_of(settings.tune, *flags(workload, folder), "--time", settings.time, "--json"))
    with closing(sqlite3.connect(folder / "tune.db")) as database:
        trials = database.execute("SELECT at_seconds, time_us FROM trials").fetchall()
    return {"seconds": summary["seconds"], "trials": trials, "schedule": summary["schedule"]}


def assembly(settings: Settings, workload: Workload, folder: Path) -> str:
    return output_of(settings.tune, "show", *flags(workload, folder), "--emit=asm")


def load(settings: Settings, problem: Problem, folder: Path, *, tuned: bool) -> Call:
    """Exports the kernel and checks it. The default one is what a folder gives before `tune` has run in it."""
    workload = problem.workload
    out = folder / ("tuned" if tuned else "default")
    options = ["--name=kernel", "--shared", "--target=cpu", f"--out={out}"] + ["--require-tuned"] * tuned
    output_of(settings.tune, "export", *flags(workload, folder), *options)

    inputs = dict(zip(workload.inputs, problem.fresh_inputs(), strict=True))
    results = [] if workload.updated else problem.blank_outputs()
    pointers = [array.ctypes.data_as(ctypes.c_void_p) for array in [*inputs.values(), *results]]
    call = functools.partial(ctypes.CDLL(str(out / "libkernels.so")).kernel, *pointers)

    status = call()
    outputs = results + [inputs[name] for name in workload.updated]
    if fault := f"returned {status}" if status else problem.mismatch(outputs, peer=False):
        raise BenchError(f"{workload.name}: TensorTune's {out.name} kernel {fault}")
    return call
