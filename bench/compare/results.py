"""What a run is given, and the JSON file that it writes."""

import importlib.metadata
import json
import os
import platform
import re
import subprocess
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

THREADS = len(os.sched_getaffinity(0))

Json = dict[str, Any]


class BenchError(Exception):
    """A failure whose message is all that the user needs."""


@dataclass(frozen=True)
class Settings:
    tune: Path
    time: str
    tvm_seconds: float
    only: re.Pattern[str]
    out: Path


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        reason = "a crash" if done.returncode < 0 else done.stderr.strip().rpartition("\n")[2]
        raise BenchError(f"{Path(command[0]).name} ended with status {done.returncode}: {reason}")
    return done.stdout


def version_of(package: str) -> str:
    try:
        return f"{package} {importlib.metadata.version(package)}"
    except importlib.metadata.PackageNotFoundError:
        return f"no {package}"


def begin(settings: Settings, packages: list[str]) -> Json:
    """A part's results, with the conditions of the run and no rows yet."""
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return {
        "date": date.today().isoformat(),
        "cpu": model[1] if model else platform.machine(),
        "threads": THREADS,
        "versions": [output_of(settings.tune, "--version").strip(), *map(version_of, packages)],
        "time": settings.time,
        "rows": [],
    }


def save(results: Json, folder: Path, part: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{part}.json").write_text(json.dumps(results, indent=1) + "\n")


def load(folder: Path, part: str) -> Json | None:
    path = folder / f"{part}.json"
    return json.loads(path.read_text()) if path.exists() else None
