# mypy: disable-error-code="import-not-found"
"""TVM MetaSchedule as a contender, with its evolutionary search and XGBoost cost model. tuners.py runs this."""

import importlib
import json
import logging
import os
import platform
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import tvm
from tvm import te, topi
from tvm.ir.utils import derived_object
from tvm.s_tir import meta_schedule

from .race import Call
from .results import THREADS, BenchError
from .values import Problem
from .workloads import BY_NAME, Workload

# TVM's defaults, 64 and 512, suit hours on many cores. In minutes on a few, its cost model would steer hardly a batch.
BATCH = 32
POPULATION = 128
BUILD_TIMEOUT_SECONDS = 120


def layernorm(x: Any, g: Any, b: Any) -> Any:
    return topi.nn.layer_norm(x, g, b, axis=[1], epsilon=1e-5)


def bias_gelu(x: Any, b: Any) -> Any:
    y = x + b
    return 0.5 * y * (1.0 + topi.fast_tanh(0.7978845608 * (y + 0.044715 * y * y * y)))


# The plain exp and tanh become a call of the C library for each lane; the fast ones are vector code.
DEFINITIONS: dict[str, Callable[..., Any]] = {
    "core/concat-narrow-rows": lambda *inputs: topi.concatenate(inputs, axis=1),
    "core/sum-sqrt-exp": lambda x: topi.sum(topi.sqrt(topi.fast_exp(x)), axis=(1, 2, 3), keepdims=True),
    "model/softmax-attention": topi.nn.fast_softmax,
    "model/layernorm": layernorm,
    "model/bias-gelu": bias_gelu,
    "model/transpose-2d": topi.transpose,
    "matmul/square": topi.matmul,
}


def define(workload: Workload) -> Any:
    inputs = [te.placeholder(workload.shape(name), workload.dtype, name) for name in workload.inputs]
    return te.create_prim_func([*inputs, DEFINITIONS[workload.name](*inputs)])


def build(module: Any, target: Any, _parameters: Any = None) -> Any:
    """TVM's own builder also imports every tensor intrinsic in each new worker, which is slow and of no use here."""
    return tvm.tirx.build(module, target=target)


def recorder(trials: list[tuple[float, float | None]], began: float, budget: float) -> Any:
    """A callback that logs each batch. MetaSchedule has no time limit, so it also raises to end the search."""

    class Recorder(meta_schedule.measure_callback.PyMeasureCallback):  # type: ignore[misc]
        def apply(self, _scheduler: Any, _task: int, _candidates: Any, _builds: Any, runs: Any) -> None:
            at = time.perf_counter() - began
            for run in runs:
                seconds = [float(value) for value in run.run_secs or []]
                trials.append((at, 1e6 * sum(seconds) / len(seconds) if seconds else None))
            if at >= budget:
                raise RuntimeError("out of time")

    return derived_object(Recorder)()


def warm_up() -> None:
    """Imports what a search would, before its clock starts. Parsing other machines' intrinsics takes a minute."""
    for unused in ("cuda", "rocm", "hexagon", "riscv_cpu", "arm_cpu" if platform.machine() == "x86_64" else "x86"):
        sys.modules[f"tvm.s_tir.tensor_intrin.{unused}"] = ModuleType(unused)
    importlib.import_module("tvm.s_tir.tensor_intrin")
    importlib.import_module("xgboost")
    logging.disable(logging.INFO)


def search(workload: Workload, folder: Path, budget: float) -> None:
    cpu = tvm.target.codegen.llvm_get_system_cpu()
    target = tvm.target.Target({"kind": "llvm", "mcpu": cpu, "num-cores": THREADS})
    function = define(workload)
    database = meta_schedule.database.MemoryDatabase()
    trials: list[tuple[float, float | None]] = []
    began = time.perf_counter()
    try:
        meta_schedule.tune_tir(
            function,
            target,
            str(folder),
            max_trials_global=10**6,
            num_trials_per_iter=BATCH,
            builder=meta_schedule.builder.LocalBuilder(
                max_workers=THREADS, timeout_sec=BUILD_TIMEOUT_SECONDS, f_build=build
            ),
            strategy=meta_schedule.search_strategy.EvolutionarySearch(population_size=POPULATION),
            cost_model=meta_schedule.cost_model.XGBModel(num_warmup_samples=BATCH, num_tuning_cores=THREADS),
            database=database,
            measure_callbacks=[*meta_schedule.MeasureCallback.create("default"), recorder(trials, began, budget)],
            num_tuning_cores=THREADS,
            seed=1,
        )
    except RuntimeError:
        if not trials or trials[-1][0] < budget:
            raise
    seconds = time.perf_counter() - began

    if all(time_us is None for _, time_us in trials):
        sys.exit(f"none of its {len(trials)} trials could be built and run")
    module = build(meta_schedule.tir_integration.compile_tir(database, function, target).mod, target)
    module.export_library(str(folder / "kernel.so"))
    (folder / "kernel.s").write_text(module.inspect_source("asm"))
    exhausted = trials[-1][0] < budget
    notes = [f"TVM ran out of schedules after {len(trials)}"] if exhausted else []
    found = {"seconds": seconds, "trials": trials, "exhausted": exhausted, "schedule": cpu, "notes": notes}
    (folder / "search.json").write_text(json.dumps(found))


def load(problem: Problem, library: Path) -> Call:
    tensors = [tvm.runtime.tensor(array) for array in problem.inputs + problem.blank_outputs()]
    call = partial(tvm.runtime.load_module(str(library))["main"], *tensors)
    cores = os.sched_getaffinity(0)
    call()
    os.sched_setaffinity(0, cores)  # TVM's pool binds its caller, which the other contenders share
    if fault := problem.mismatch([tensors[-1].numpy()], peer=True):
        raise BenchError(f"its kernel {fault}")
    return call


if __name__ == "__main__":
    warm_up()
    search(BY_NAME[sys.argv[1]], Path(sys.argv[2]), float(sys.argv[3]))
