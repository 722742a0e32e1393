"""Stopwatches, and one line of output for each comparison."""

import statistics
import time
import tracemalloc
from collections.abc import Callable
from typing import Any


def seconds(work: Callable[[], Any], repeats: int = 5) -> float:
    """The median of several runs, or fewer where they are slow."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < 4:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def in_turns(*works: Callable[[], Any], rounds: int = 5) -> list[float]:
    """Each one's median. Taking turns spreads a shared machine's slow spells over them all."""
    times = [[seconds(work, 1) for work in works] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def peak(work: Callable[[], Any]) -> str:
    """The most memory that the work allocates on top of its inputs."""
    tracemalloc.start()
    work()
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"peak {most / 1e6:,.0f} MB"


def show(what: str, ours: float, note: str = "", **peers: float) -> None:
    beside = (
        (
            f"{name.replace('_', ' ')} {theirs:.3g} s "
            f"({f'{theirs / ours:.1f}× ours' if theirs >= ours else f'ours {ours / theirs:.1f}×'})"
        )
        for name, theirs in peers.items()
    )
    print(f"{what}: " + "; ".join(filter(None, [f"{ours:.3g} s", *beside, note])), flush=True)
