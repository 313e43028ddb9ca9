"""Measures campaigns through the command line, and prints Markdown tables. bench/search/run starts it."""

import argparse
import inspect
import json
import math
import re
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

ELEMENT_BYTES = {"bool": 1, "float16": 2, "float32": 4}
SEEDS = range(1, 6)
RATE_SEEDS = range(1, 4)
STORED_SEEDS = range(1, 20)
CACHES = ("hot", "cold")

# One race sees one placement of the tensors in memory, and one state of a shared host.
SITTINGS = 10


@dataclass(frozen=True)
class Workload:
    name: str
    expression: str
    shapes: tuple[str, ...]
    result_bytes: int = 0
    dtype: str = "float32"

    def flags(self) -> list[str]:
        shapes = [f"--shape={name}={shape}" for name, shape in zip("xyz", self.shapes, strict=False)]
        return [f"--expr={self.expression}", *shapes, f"--dtype={self.dtype}"]

    def tensor_bytes(self) -> list[int]:
        elements = [math.prod(map(int, shape.split("x"))) for shape in self.shapes]
        result = [self.result_bytes] if self.result_bytes else []
        return [count * ELEMENT_BYTES[self.dtype] for count in elements] + result

    def title(self) -> str:
        return f"{self.name}, {sum(self.tensor_bytes()) / 1e6:.2g} MB"


CONCAT = Workload("concat", "concatenate([x, y], axis=1)", ("8x5776x6", "8x2166x6"), 8 * 7942 * 6 * 2, "float16")
SUM = Workload("sum of sqrt(exp)", "sum(sqrt(exp(x)), axis=1)", ("128x4608",), 128 * 4)
COLUMNS = Workload("column sum", "sum(x, axis=0)", ("4096x768",), 768 * 2, "float16")
ARGMAX = Workload("argmax", "astype(argmax(x, -1), int32)", ("321x321x21",), 321 * 321 * 4)
ABS = Workload("abs", "abs(x)", ("2048x1024",), 2048 * 1024 * 2, "float16")
MIN = Workload("min of sqrt(exp)", "min(sqrt(exp(x)), axis=(0, 2))", ("32x24x128x24",), 24 * 24 * 4)

# Core workloads of up to 10 MB, each with a shape near it.
NEAR = {
    CONCAT: replace(CONCAT, shapes=("8x4096x6", "8x1536x6"), result_bytes=8 * 5632 * 6 * 2),
    SUM: replace(SUM, shapes=("96x5120",), result_bytes=96 * 4),
    COLUMNS: replace(COLUMNS, shapes=("3072x896",), result_bytes=896 * 2),
    ARGMAX: replace(ARGMAX, shapes=("257x257x21",), result_bytes=257 * 257 * 4),
    ABS: replace(ABS, shapes=("1536x1280",), result_bytes=1536 * 1280 * 2),
    MIN: replace(MIN, shapes=("24x24x160x24",)),
}

# More of the core operators, on which only convergence is measured.
OTHERS = [
    Workload("narrow concat", CONCAT.expression, ("65536x3", "65536x1"), 65536 * 4 * 4),
    Workload("concat_ad", "x[:, 256:]", ("1024x1024",), 1024 * 768 * 2, "float16"),
    Workload("assign", "x[...] = y", ("768x1024", "768x1024")),
    Workload("matrix_diag_part", "diagonal(x, axis1=-2, axis2=-1)", ("1024x32x32",), 1024 * 32 * 4),
    Workload("small sum", "sum(x, axis=1)", ("24x500",), 24 * 4),
    Workload("collapse_sum", "sum(x, axis=(0, 2))", ("16x96x512",), 96 * 4),
    Workload("row max", "max(x, axis=1)", ("8732x81",), 8732 * 2, "float16"),
    Workload("prod", "prod(x, axis=1)", ("32768x16",), 32768 * 4),
    Workload("any", "any(x, axis=1)", ("64x96x768",), 64 * 768, "bool"),
    Workload("argmin", "astype(argmin(x, 0), int32)", ("300x2048",), 2048 * 4),
]

# Only `near` takes these. The last pair are near in size, but only one of them has rows that evict each other.
TRANSPOSE = Workload("transpose", "transpose(x)", ("1000x1000",), 1000 * 1000 * 4)
PAGES = Workload("transpose into rows of a page", TRANSPOSE.expression, ("1024x900",), 1024 * 900 * 4)
TRANSPOSES = [
    (TRANSPOSE, replace(TRANSPOSE, shapes=("900x1100",), result_bytes=900 * 1100 * 4)),
    (PAGES, replace(PAGES, shapes=("1024x700",), result_bytes=1024 * 700 * 4)),
    (TRANSPOSE, Workload("the same after other rows (not near)", PAGES.expression, ("1024x768",), 1024 * 768 * 4)),
]

# About 100 KB of input each.
SMALL = [
    Workload("abs", "abs(x)", ("25000",)),
    Workload("row sum", "sum(x, axis=1)", ("100x250",)),
    Workload("concat", CONCAT.expression, ("8x776x6", "8x266x6"), dtype="float16"),
    Workload("sum of sqrt(exp)", SUM.expression, ("100x250",)),
    Workload("argmax", ARGMAX.expression, ("100x250",)),
    Workload("softmax", "softmax(x, -1)", ("100x250",)),
]


@dataclass(frozen=True)
class Campaign:
    workload: Workload
    database: Path
    cache: str
    trials: int
    seconds: float
    time_us: float
    busy: bool


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{Path(command[0]).name} ended with status {done.returncode}: {done.stderr.strip()}")
    return done.stdout


def folder_prefix(workload: Workload, flags: tuple[str, ...]) -> str:
    return re.sub(r"\W+", "-", f"{workload.title()} {' '.join(flags)} ")


@dataclass
class Bench:
    build: Path
    work: Path
    scale: float
    workloads: list[Workload]
    others: list[Workload]
    pairs: list[tuple[Workload, Workload]]
    unbudgeted_runs: dict[tuple[Workload, int], Campaign] = field(default_factory=dict)

    def tune(self, workload: Workload, *flags: str, cache: str = "hot", after: Campaign | None = None) -> Campaign:
        """Runs a campaign on a new database, or on a copy of the one that `after` left."""
        database = Path(tempfile.mkdtemp(dir=self.work, prefix=folder_prefix(workload, flags))) / "tune.db"
        if after:
            shutil.copy(after.database, database)
        options = [*workload.flags(), f"--db={database}", f"--cache={cache}", "--json", *flags]
        summary = json.loads(output_of(self.build / "tune", *options).splitlines()[0])
        return Campaign(workload, database, cache, *(summary[key] for key in ("trials", "seconds", "time_us", "busy")))

    def time(self, seconds: float) -> str:
        return f"--time={round(1000 * seconds * self.scale)}ms"

    def unbudgeted(self, workload: Workload, seed: int, after: Campaign | None = None) -> Campaign:
        """Parts share those that start from nothing. A rehearsal gives them a budget."""
        flags = [f"--seed={seed}"] + [self.time(5)] * (self.scale < 1)
        if after:
            return self.tune(workload, *flags, after=after)
        if (workload, seed) not in self.unbudgeted_runs:
            self.unbudgeted_runs[workload, seed] = self.tune(workload, *flags)
        return self.unbudgeted_runs[workload, seed]

    def export(self, campaign: Campaign) -> Path:
        out = campaign.database.parent
        options = ["--target=cpu", f"--cache={campaign.cache}", "--shared", "--require-tuned", "--no-portable"]
        options += [*campaign.workload.flags(), f"--db={campaign.database}", f"--out={out}", "--name=kernel"]
        output_of(self.build / "tune", "export", *options)
        return out / "libkernels.so"

    def call(self, campaign: Campaign, libraries: list[Path]) -> list[float]:
        """The microseconds of libraries for the campaign's workload, side by side in a program of their own."""
        workload, seconds = campaign.workload, 0.6 * len(libraries) * self.scale
        tensors = ",".join(f"{size}:{ELEMENT_BYTES[workload.dtype]}" for size in workload.tensor_bytes())
        times = output_of(self.build / "search-caller", campaign.cache, str(seconds), tensors, *libraries)
        return [float(line) for line in times.split()]

    def race(self, campaigns: list[Campaign]) -> list[float]:
        return self.call(campaigns[0], [self.export(campaign) for campaign in campaigns])


Table = Iterator[list[str]]


def span(values: list[float], digits: int) -> str:
    return f"{statistics.median(values):.{digits}f} ({min(values):.{digits}f} to {max(values):.{digits}f})"


def spread(times: list[float]) -> float:
    return max(times) / min(times)


def converge(bench: Bench) -> Table:
    """Five campaigns with no budget, against one of 60 s. Medians and ranges. Winners are timed side by side in ten
    races, between which the other workloads have theirs, and count with their geometric mean. "Seeds apart" is the
    slowest of the five over the fastest; the last column is the same in the worst single race."""
    lengths = ["Seconds", "Trials", "Flagged busy", "Trials in 60 s"]
    yield ["Workload", *lengths, "Its winner (µs)", "Winner over that", "Seeds apart", "In one race"]
    fields = []
    for workload in bench.workloads + bench.others:
        short = [bench.unbudgeted(workload, seed) for seed in SEEDS]
        fields.append([bench.tune(workload, bench.time(60)), *short])
    sittings = [[bench.race(campaigns) for campaigns in fields] for _ in range(SITTINGS)]
    for (long, *short), races in zip(fields, zip(*sittings, strict=True), strict=True):
        best, *times = (statistics.geometric_mean(own) for own in zip(*races, strict=True))
        lengths = [span([run.seconds for run in short], 1), span([run.trials for run in short], 0)]
        lengths += [str(sum(run.busy for run in short)), str(long.trials)]
        apart = [spread(times), max(spread(race[1:]) for race in races)]
        ratios = [span([time / best for time in times], 3), *(f"{ratio:.3f}" for ratio in apart)]
        yield [long.workload.title(), *lengths, f"{best:.3g}", *ratios]


def near(bench: Bench) -> Table:
    """Campaigns with no budget, alone and after one on a near shape. Means of five seeds."""
    yield ["Workload", "Trials alone", "After a near shape", "Share", "Its winner over that alone"]
    for tuned, workload in bench.pairs:
        alone = [bench.unbudgeted(workload, seed) for seed in SEEDS]
        after = [bench.unbudgeted(workload, seed, bench.unbudgeted(tuned, seed)) for seed in SEEDS]
        times = bench.race(alone + after)
        cold, warm = (statistics.mean(run.trials for run in runs) for runs in (alone, after))
        slowness = sum(times[len(alone) :]) / sum(times[: len(alone)])
        yield [workload.title(), f"{cold:.0f}", f"{warm:.0f}", f"{warm / cold:.2f}", f"{slowness:.3f}"]


def search_rate(campaign: Campaign) -> float:
    """From its first trial to its last, since one that exhausts its space is mostly start and final round."""
    with closing(sqlite3.connect(campaign.database)) as database:
        count, seconds = database.execute("SELECT count(*), max(at_seconds) - min(at_seconds) FROM trials").fetchone()
    return float((count - 1) / seconds) if seconds else math.nan


def rate(bench: Bench) -> Table:
    """Checked trials a second on about 100 KB: over whole campaigns of 3 s, and with one thread during their searches.
    Medians and ranges of three laps."""
    yield ["Workload", "Whole campaign", "`--threads 1 --workers 1`", "`--threads 1 --workers 2`", "Two over one"]
    for workload in SMALL:
        whole, one, two = [], [], []
        for seed in RATE_SEEDS:
            flags = [bench.time(3), f"--seed={seed}"]
            campaign = bench.tune(workload, *flags)
            whole.append(campaign.trials / campaign.seconds)
            one.append(search_rate(bench.tune(workload, *flags, "--threads=1", "--workers=1")))
            two.append(search_rate(bench.tune(workload, *flags, "--threads=1", "--workers=2")))
        gains = [both / single for both, single in zip(two, one, strict=True)]
        yield [workload.name, span(whole, 0), span(one, 0), span(two, 0), span(gains, 2)]


def compare_stored(bench: Bench, workload: Workload, cache: str, seed: int) -> tuple[Campaign, list[float]]:
    """A campaign, and the three ratios of `stored`."""
    campaign = bench.tune(workload, bench.time(2), f"--seed={seed}", cache=cache)
    library = bench.export(campaign)
    [first] = bench.call(campaign, [library])
    rechecked = bench.tune(workload, "--recheck", cache=cache, after=campaign)
    [second] = bench.call(campaign, [library])
    return campaign, [campaign.time_us / first, rechecked.time_us / second, second / first]


def agreement(ratios: tuple[float, ...]) -> str:
    return f"{statistics.median(ratios):.2f}, {statistics.mean(abs(ratio - 1) <= 0.1 for ratio in ratios):.0%}"


def stored(bench: Bench) -> Table:
    """The stored time over what a separate program measures through the exported library: after the campaign and its
    export, and straight after a `--recheck`, which leaves the machine less time to drift. The last column is that
    drift: the program's second run over its first. Medians and ranges of 19 campaigns, between which the other rows
    have theirs. The last two rows have the median of all, and the share of single ratios that are within 10%."""
    yield ["Workload", "Cache", "Stored (µs)", "Flagged busy", "After the export", "After a recheck", "Drift"]
    rows = [(workload, cache) for workload in bench.workloads for cache in CACHES]
    laps = [[compare_stored(bench, *row, seed) for row in rows] for seed in STORED_SEEDS]
    for (workload, cache), runs in zip(rows, zip(*laps, strict=True), strict=True):
        campaigns, ratios = zip(*runs, strict=True)
        time = statistics.median(campaign.time_us for campaign in campaigns)
        spans = [span(list(column), 2) for column in zip(*ratios, strict=True)]
        yield [workload.title(), cache, f"{time:.1f}", str(sum(campaign.busy for campaign in campaigns)), *spans]
    for cache in CACHES:
        every = [ratios for lap in laps for campaign, ratios in lap if campaign.cache == cache]
        yield ["All", cache, "", "", *map(agreement, zip(*every, strict=True))]


PARTS: dict[str, Callable[[Bench], Table]] = {part.__name__: part for part in (converge, near, rate, stored)}


def print_table(part: Callable[[Bench], Table], bench: Bench) -> None:
    print(f"{inspect.getdoc(part)}\n")
    for index, row in enumerate(part(bench)):
        print(f"| {' | '.join(row)} |", flush=True)
        if index == 0:
            print("| --- |" + " --: |" * (len(row) - 1))
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--scale", type=float, default=1, help="multiplies every budget, for a rehearsal")
    parser.add_argument("--workloads", type=int, help="takes only the first so many of each list")
    parser.add_argument("--keep", type=Path, help="a folder that keeps each campaign's database and library")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        work, first = options.keep or Path(temporary), slice(options.workloads)
        work.mkdir(parents=True, exist_ok=True)
        pairs = [*NEAR.items(), *TRANSPOSES][first]
        bench = Bench(options.build, work.resolve(), options.scale, list(NEAR)[first], OTHERS[first], pairs)
        for name in options.parts:
            print_table(PARTS[name], bench)


if __name__ == "__main__":
    main()
