"""Compares TensorTune with libraries (NumPy, PyTorch, Inductor, XLA) and with tuners (TVM MetaSchedule, Halide)."""

import argparse
import importlib
import importlib.util
import multiprocessing
import re
import subprocess
import sys
from pathlib import Path

from . import report
from .results import BenchError, Settings

BUILD = Path(__file__).resolve().parents[2] / "build"
PARTS = ("libraries", "tuners", "report")

# What each part imports, and the requirement that provides it. A peer that is already installed is left as it is.
PACKAGES = {
    "libraries": {"numpy": "numpy>=2", "torch": "torch", "jax": "jax"},
    "tuners": {
        "numpy": "numpy>=2",
        "halide": "halide>=21",
        "tvm_ffi": "apache-tvm-ffi==0.1.14.post1",  # this TVM accepts 0.1.16 too, but crashes with it
        "tvm": "apache-tvm==0.27.0.post1",
        "xgboost": "xgboost-cpu",
        "psutil": "psutil",
        "cloudpickle": "cloudpickle",
        "tornado": "tornado",
    },
}


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"'{text}' is not a regular expression: {error}") from error


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench/run",
        description=__doc__,
        epilog="Missing peers are installed into $TENSORTUNE_BENCH_VENV, or else build/bench/venv.",
    )
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help="libraries, tuners or report (all three)")
    add("--only", type=pattern, default="", metavar="REGEX", help="the workloads whose names match (all)")
    add("--time", default="10s", metavar="DURATION", help="TensorTune's time a workload; 0 leaves it untuned (10s)")
    add("--tvm-seconds", type=float, default=180, metavar="N", help="TVM's time a workload (180)")
    add("--tune", type=Path, default=BUILD / "tune", metavar="FILE", help="the program to measure (build/tune)")
    add("--out", type=Path, default=BUILD / "bench", metavar="DIR", help="for the JSON and the chart (build/bench)")
    arguments = parser.parse_args()
    for part in arguments.parts:
        if part not in PARTS:
            parser.error(f"'{part}' is not a part; choose from {', '.join(PARTS)}")
    return arguments


def install(part: str) -> None:
    """One at a time, so that a peer with no build for this machine does not keep the others out."""
    for module, requirement in PACKAGES[part].items():
        if importlib.util.find_spec(module) is None:
            print(f"bench: installing {requirement}", file=sys.stderr)
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", requirement]
            if subprocess.run(pip, check=False).returncode:
                print(f"bench: {requirement} could not be installed", file=sys.stderr)
            importlib.invalidate_caches()


def run_part(part: str, settings: Settings) -> None:
    try:
        if part == "report":
            report.run(settings.out)
        elif not settings.tune.is_file():
            raise BenchError(f"there is no {settings.tune}; build it (scripts/build build all), or give --tune")
        else:
            install(part)
            importlib.import_module(f".{part}", __package__).run(settings)
    except BenchError as error:
        sys.exit(f"bench: {error}")
    except ModuleNotFoundError as error:
        sys.exit(f"bench: {error.name} is needed, and could not be installed; pip's reason is above")
    except KeyboardInterrupt:
        sys.exit(130)


def main() -> None:
    """Each part has its own process, so that one's peers leave no threads or libraries behind for the next."""
    arguments = parse_arguments()
    settings = Settings(arguments.tune.resolve(), arguments.time, arguments.tvm_seconds, arguments.only, arguments.out)
    for part in arguments.parts or PARTS:
        process = multiprocessing.get_context("fork").Process(target=run_part, args=(part, settings))
        process.start()
        process.join()
        if process.exitcode:
            sys.exit(process.exitcode if process.exitcode > 0 else f"bench: the part '{part}' crashed")


try:
    main()
except KeyboardInterrupt:
    sys.exit(130)
