"""Independent tasks, on this machine's cores or on a Dask cluster."""

import os
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from ecp.progress import progress

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Workers:
    jobs: int | None = None
    """Processes on this machine. By default one for each core, up to 8."""
    scheduler: str | None = None
    """The address of a Dask scheduler, to use instead."""

    def map(
        self, work: Callable[..., R], tasks: Sequence[T], *shared: Any, title: str, heavy: bool = False
    ) -> Iterator[R]:
        """`work(task, *shared)` for each task, in order. A `heavy` task fills this machine or its GPU by itself."""
        if not tasks:
            return
        if self.scheduler:
            results = self._cluster(work, tasks, shared)
        else:
            results = (work(task, *shared) for task in tasks) if heavy else self._local(work, tasks, shared)
        yield from progress(results, title, len(tasks), "task")

    def _local(self, work: Callable[..., R], tasks: Sequence[T], shared: tuple[Any, ...]) -> Iterator[R]:
        from joblib import Parallel, cpu_count, delayed, parallel_config

        # joblib takes the loading of torch for a memory leak, and replaces the worker between tasks. No work is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        with parallel_config("loky", inner_max_num_threads=1, initializer=_die_with, initargs=(os.getpid(),)):
            parallel = Parallel(self.jobs or min(cpu_count(), 8), return_as="generator", batch_size=1)
            yield from parallel(delayed(work)(task, *shared) for task in tasks)

    def _cluster(self, work: Callable[..., R], tasks: Sequence[T], shared: tuple[Any, ...]) -> Iterator[R]:
        try:
            from dask import delayed
            from distributed import Client
        except ImportError:
            raise ValueError("A scheduler needs the extra `dask`. In the clone, run: pip install '.[dask]'") from None

        with Client(self.scheduler, set_as_default=False, timeout=15) as client:
            # Data in the graph, unlike scattered data, outlives the worker that held it.
            held = [delayed(value, traverse=False) for value in shared]
            futures = client.compute([delayed(work)(delayed(t, traverse=False), *held) for t in tasks])
            while futures:
                yield futures.pop(0).result()


def _die_with(parent: int) -> None:
    """Keeps a killed job from leaving its workers behind."""
    from threading import Thread

    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    Thread(target=watch, daemon=True).start()
