"""The second part: TensorTune's search against TVM MetaSchedule's and Halide's autoschedulers.

Each peer searches in a process of its own, `python -m compare.with_PEER WORKLOAD FOLDER SECONDS`, so that a crash is
only a note in the table. It leaves kernel.so, kernel.s and search.json in the folder, and its module's `load` makes a
call of them. The winners then race in this process."""

import importlib
import json
import re
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

from . import ours, report, results
from .race import Call, keep_pages, race
from .results import BenchError, Json, Settings, output_of
from .values import Problem, pose
from .workloads import select

NAMES = [
    "core/concat-narrow-rows",
    "core/sum-sqrt-exp",
    "model/softmax-attention",
    "model/layernorm",
    "model/bias-gelu",
    "model/transpose-2d",
    "matmul/square",
]
NEAR = 1.05  # a search has as good as finished once it is within this factor of its final result
VECTOR_BITS = {r"zmm\d": 512, r"ymm\d": 256, r"(add|mul|mov[au]|shuf)\d*p[sd]\s.*xmm\d|\bv\d+\.(4s|2d|16b)": 128}
LEAST_VECTOR_LINES = 4  # scalar code may use a wide register once or twice, to fill in a structure


def vector_bits(assembly: str) -> int:
    for pattern, bits in VECTOR_BITS.items():
        if len(re.findall(f"(?:{pattern}).*", assembly)) >= LEAST_VECTOR_LINES:
            return bits
    return 0


def describe(search: Json, assembly: str) -> Json:
    """Adds the figures that come from a search's trials, by the tuner's own timings of them."""
    timed = [(at, time_us) for at, time_us in search["trials"] if time_us is not None]
    final = min(time_us for _, time_us in timed)
    return search | {
        "trials_per_second": len(search["trials"]) / search["seconds"],
        "seconds_to_near": min(at for at, time_us in timed if time_us <= NEAR * final),
        "vector_bits": vector_bits(assembly),
    }


def enter_peer(peer: str, settings: Settings, problem: Problem, folder: Path) -> tuple[Json, Call]:
    folder.mkdir()
    module = f"{__package__}.with_{peer}"
    output_of(sys.executable, "-m", module, problem.workload.name, folder, str(settings.tvm_seconds))
    call = importlib.import_module(module).load(problem, folder / "kernel.so")
    return describe(json.loads((folder / "search.json").read_text()), (folder / "kernel.s").read_text()), call


def measure(settings: Settings, problem: Problem, folder: Path) -> Json:
    workload = problem.workload
    search = describe(ours.tune(settings, workload, folder), ours.assembly(settings, workload, folder))
    row: Json = {"workload": workload.name, "notes": [], "tuned": search}
    contenders = {"tuned": [ours.load(settings, problem, folder, tuned=True)]}
    for peer in report.TUNERS:
        try:
            row[peer], call = enter_peer(peer, settings, problem, folder / peer)
        except BenchError as error:
            row["notes"].append(f"{report.TITLES[peer]} did not run: {error}")
        else:
            row["notes"] += row[peer].pop("notes")
            contenders[peer] = [call]
    for name, timing in race(contenders).items():
        row[name] |= asdict(timing)
    return row


def run(settings: Settings) -> None:
    workloads = select(NAMES, settings.only)
    if settings.time == "0":
        raise BenchError("comparing tuners needs a search, so give a --time above 0, or run only the part 'libraries'")
    keep_pages()
    found: Json = results.begin(settings, ["apache-tvm", "halide"]) | {"tvm_seconds": settings.tvm_seconds}
    table = report.Printer(report.TUNER_COLUMNS)
    with tempfile.TemporaryDirectory() as scratch:
        for workload in workloads:
            row = measure(settings, pose(workload), Path(tempfile.mkdtemp(dir=scratch)))
            found["rows"].append(row)
            results.save(found, settings.out, "tuners")
            table.add(report.tuner_cells(row))
    print("", *report.tuner_means(found["rows"]), *report.notes(found["rows"]), sep="\n")
