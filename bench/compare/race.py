"""Times contenders in one process. They take turns, so that a slow spell of the machine falls on all alike."""

import ctypes
import os
import resource
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

Call = Callable[[], object]

ROUNDS = 3
TURN_SECONDS = 0.12
LEAST_CALLS = 3
REST_SECONDS = 0.25  # longer than any peer's idle threads spin


@dataclass(frozen=True, order=True)
class Timing:
    time_us: float  # the median call
    cores: float  # processor time over elapsed time
    other_cores: float  # the same, of other programs
    page_faults: int  # in the average call


def keep_pages() -> None:
    """Makes malloc keep what is freed. Otherwise a peer that allocates its results pays for page faults every call."""
    trim_threshold, mmap_max, arena_max = -1, -4, -8  # from malloc.h
    for option, value in {trim_threshold: 2**31 - 1, mmap_max: 0, arena_max: 1}.items():
        ctypes.CDLL(None).mallopt(option, value)


def page_faults() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt


def machine_busy_seconds() -> float:
    """Of the cores that this process may use."""
    cores = {f"cpu{core}" for core in os.sched_getaffinity(0)}
    lines = [line.split() for line in Path("/proc/stat").read_text().splitlines()]
    user_nice_system = [int(ticks) for line in lines if line[0] in cores for ticks in line[1:4]]
    return sum(user_nice_system) / os.sysconf("SC_CLK_TCK")


def take_turn(call: Call) -> Timing:
    call()
    seconds: list[float] = []
    machine = machine_busy_seconds()
    faults, busy, began = page_faults(), time.process_time(), time.perf_counter()
    now = began
    while now - began < TURN_SECONDS or len(seconds) < LEAST_CALLS:
        before = time.perf_counter()
        call()
        now = time.perf_counter()
        seconds.append(now - before)
    cores = (time.process_time() - busy) / (now - began)
    others = (machine_busy_seconds() - machine) / (now - began) - cores
    return Timing(statistics.median(seconds) * 1e6, cores, others, (page_faults() - faults) // len(seconds))


def race(contenders: dict[str, list[Call]]) -> dict[str, Timing]:
    """Each contender's best turn, with the best of its variants."""
    turns: dict[str, list[Timing]] = {name: [] for name in contenders}
    for _ in range(ROUNDS):
        for name, variants in contenders.items():
            time.sleep(REST_SECONDS)
            turns[name] += map(take_turn, variants)
    return {name: min(timings) for name, timings in turns.items()}
