"""What the dashboard remembers for all its users together, within one budget."""

import gc
from collections.abc import Callable, Hashable
from functools import cache
from threading import Condition
from typing import Any

from cachetools import LRUCache, cached

BUDGET, SMALLEST, WORTH_COLLECTING = 550 << 20, 1 << 20, 30 << 20  # bytes

lock = Condition()
results: LRUCache[Hashable, Any] = LRUCache(BUDGET, lambda value: min(BUDGET, getattr(value, "nbytes", 0) + SMALLEST))


@cached(results, key=lambda key, _: key, lock=lock, condition=lock)
def remembered(key: Hashable, compute: Callable[[], Any]) -> Any:
    """Returns the result under this key, or else computes it. Users who ask at once wait for one computation."""
    return compute()


def make_room(needed: int) -> None:
    """Forgets the oldest results until so many bytes fit, so that a large new one takes over their memory.

    Past drawings of a page hold their results in reference cycles, which only the garbage collector frees.
    """
    with lock:
        before = results.currsize
        while results and results.currsize + needed > BUDGET:
            results.popitem()
        forgotten = before - results.currsize
    if forgotten > WORTH_COLLECTING:
        gc.collect()


@cache
def spare_imports() -> None:
    """Hides all that was imported so far from the garbage collector, which is then far quicker."""
    gc.freeze()
