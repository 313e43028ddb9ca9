"""Turns results into tables: plain ones while a part runs, and Markdown for the documentation."""

from pathlib import Path
from statistics import geometric_mean

from . import chart, results
from .results import BenchError, Json

LIBRARIES = ("numpy", "torch", "inductor", "xla")
TUNERS = ("tvm", "halide")
TITLES = {
    "numpy": "NumPy",
    "torch": "PyTorch",
    "inductor": "Inductor",
    "xla": "XLA",
    "limit": "Limit",
    "default": "Default",
    "tuned": "TensorTune",
    "tvm": "TVM",
    "halide": "Halide",
}
TIMED = (*LIBRARIES, "limit", "default", "tuned")

LIBRARY_COLUMNS = ["Workload (times in µs)", *(TITLES[name] for name in TIMED), "Speed-up", "Of limit"]
MEAN_COLUMNS = ["Geometric means", "Speed-up", "Worst", "Default's speed-up", "Of limit", "Best peer of limit"]
TUNER_COLUMNS = ["Workload", "Tuner", "Kernel (µs)", "Over ours", "Search (s)", "Trials", "Trials/s"]
TUNER_COLUMNS += ["Within 5% (s)", "Vector bits", "Busy cores"]

NAME_WIDTH, CELL_WIDTH = 27, 8
NOTABLE_PAGE_FAULTS = 16  # in a call; Python's own allocations cause fewer
NOTABLE_OTHER_CORES = 0.35  # the kernel counts in ticks, so a turn's figure is rough


class Printer:
    """A plain table that grows as its rows arrive."""

    def __init__(self, columns: list[str]) -> None:
        self.widths = [max(len(column), CELL_WIDTH) + 2 for column in columns[1:]]
        self.add([columns])

    def add(self, lines: list[list[str]]) -> None:
        for name, *cells in lines:
            print(name.ljust(NAME_WIDTH), *map(str.rjust, cells, self.widths), sep="", flush=True)


def markdown(columns: list[str], lines: list[list[str]]) -> str:
    rule = ["---"] + ["--:"] * (len(columns) - 1)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [columns, rule, *lines])


def figure(value: float) -> str:
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def best_peer(row: Json) -> str:
    return min(LIBRARIES, key=lambda name: row[name]["time_us"])


def ratio(row: Json, over: str, under: str) -> float:
    """One contender's time over another's. `peer` is the fastest library, and `ours` is tuned if the run tuned."""
    aliases = {"ours": "tuned" if "tuned" in row else "default"}
    if "peer" in (over, under):
        aliases["peer"] = best_peer(row)
    return float(row[aliases.get(over, over)]["time_us"] / row[aliases.get(under, under)]["time_us"])


def mean_ratio(rows: list[Json], over: str, under: str) -> float:
    return geometric_mean(ratio(row, over, under) for row in rows)


def library_cells(row: Json) -> list[str]:
    times = [figure(row[name]["time_us"]) if name in row else "-" for name in TIMED]
    return [row["workload"], *times, f"{ratio(row, 'peer', 'ours'):.2f}x", f"{ratio(row, 'limit', 'ours'):.0%}"]


def mean_cells(rows: list[Json]) -> list[list[str]]:
    groups: dict[str, list[Json]] = {}
    for row in rows:
        groups.setdefault(row["workload"].partition("/")[0], []).append(row)
    return [
        [
            f"{name} ({len(group)})",
            f"{mean_ratio(group, 'peer', 'ours'):.2f}x",
            f"{min(ratio(row, 'peer', 'ours') for row in group):.2f}x",
            f"{mean_ratio(group, 'peer', 'default'):.2f}x",
            f"{mean_ratio(group, 'limit', 'ours'):.0%}",
            f"{mean_ratio(group, 'limit', 'peer'):.0%}",
        ]
        for name, group in (groups | {"all": rows}).items()
    ]


def tuner_cells(row: Json) -> list[list[str]]:
    return [
        [
            row["workload"] if name == "tuned" else "",
            TITLES[name],
            figure(entry["time_us"]),
            f"{ratio(row, name, 'ours'):.2f}x",
            figure(entry["seconds"]),
            str(len(entry["trials"])),
            figure(entry["trials_per_second"]),
            figure(entry["seconds_to_near"]),
            str(entry["vector_bits"] or "scalar"),
            f"{entry['cores']:.1f}",
        ]
        for name in ("tuned", *TUNERS)
        if (entry := row.get(name))
    ]


def tuner_means(rows: list[Json]) -> list[str]:
    """A search that ran out of schedules to try says nothing of its tuner's pace."""
    lines = []
    for peer in TUNERS:
        against = f"- Against {TITLES[peer]}, in geometric mean:"
        ran = [row for row in rows if peer in row]
        if ran:
            lines.append(f"{against} {mean_ratio(ran, peer, 'ours'):.2f}x the kernel speed (workloads: {len(ran)}).")
        if paced := [row for row in ran if not row[peer]["exhausted"]]:
            pace = geometric_mean(row["tuned"]["trials_per_second"] / row[peer]["trials_per_second"] for row in paced)
            lines.append(f"{against} {figure(pace)}x the trials a second (workloads: {len(paced)}).")
    return lines


def notes(rows: list[Json]) -> list[str]:
    """Whatever makes a row less than a fair comparison."""
    lines = []
    for row in rows:
        faults = {title: row[name]["page_faults"] for name, title in TITLES.items() if name in row}
        faulting = [f"{who} took {n} page faults a call" for who, n in faults.items() if n >= NOTABLE_PAGE_FAULTS]
        busy = any(row[name]["other_cores"] >= NOTABLE_OTHER_CORES for name in TITLES if name in row)
        warning = ["other programs were running, so do not trust these times"] if busy else []
        lines += [f"- {row['workload']}: {note}." for note in row["notes"] + faulting + warning]
    return lines


def conditions(found: Json) -> str:
    tuning = "Untuned" if found["time"] == "0" else f"{found['time']} of tuning a workload"
    if "tvm_seconds" in found:
        tuning += f", and {found['tvm_seconds']:g}s for TVM"
    return f"{found['cpu']}, {found['threads']} threads, {found['date']}. {', '.join(found['versions'])}. {tuning}."


def draw(found: Json, path: Path) -> None:
    bars = [
        chart.Bar(row["workload"], ratio(row, "peer", "ours"), ratio(row, "peer", "default"), TITLES[best_peer(row)])
        for row in found["rows"]
    ]
    path.write_text(chart.draw(bars, f"{found['cpu']}, {found['threads']} threads"))


def run(folder: Path) -> None:
    libraries, tuners = results.load(folder, "libraries"), results.load(folder, "tuners")
    if not libraries and not tuners:
        raise BenchError(f"there are no results in {folder}; run the part 'libraries' or 'tuners' first")
    blocks = []
    if libraries:
        rows = libraries["rows"]
        draw(libraries, folder / "performance.svg")
        blocks += ["## Against libraries", conditions(libraries), "![Speed-up by workload](performance.svg)"]
        blocks += [markdown(MEAN_COLUMNS, mean_cells(rows)), markdown(LIBRARY_COLUMNS, list(map(library_cells, rows)))]
        blocks += ["\n".join(notes(rows))]
    if tuners:
        rows = tuners["rows"]
        blocks += ["## Against tuners", conditions(tuners)]
        blocks += [markdown(TUNER_COLUMNS, [cells for row in rows for cells in tuner_cells(row)])]
        blocks += ["\n".join(tuner_means(rows) + notes(rows))]
    print("\n\n".join(filter(None, blocks)))
