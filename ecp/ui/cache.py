"""Results shared by all browser users, keyed on a run's uid and bounded in memory."""

from collections.abc import Callable, Hashable
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

from cachetools import LRUCache, cached

from ecp.runs import folders
from ecp.runs.evaluation import Evaluation, Tuned
from ecp.runs.methods import Curve
from ecp.runs.run import Run
from ecp.runs.settings import Settings
from ecp.runs.storage import open_run

T = TypeVar("T")
BUDGET, SMALLEST = 800 << 20, 1 << 20  # bytes

_results: LRUCache[Hashable, Any] = LRUCache(BUDGET, lambda value: min(BUDGET, getattr(value, "nbytes", 0) + SMALLEST))


@cached(_results, key=lambda key, _: key, lock=Lock())
def _remember(key: Hashable, compute: Callable[[], Any]) -> Any:
    return compute()


def remember(run: Run, key: Hashable, compute: Callable[[], T]) -> T:
    return _remember((run.uid, key), compute)


def run_at(folder: Path) -> Run:
    stamp = (folder / folders.MANIFEST).stat()
    return _remember((folder, stamp.st_ino, stamp.st_mtime_ns), lambda: open_run(folder))


def evaluation(run: Run, settings: Settings) -> Evaluation:
    return remember(run, settings, lambda: Tuned(run, settings).evaluate())


def curve(run: Run, settings: Settings) -> Curve:
    return remember(run, ("curve", settings), lambda: Curve.of(evaluation(run, settings)))
