"""Array types, and the row blocks that keep large jobs within bounded memory."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Members = Sequence[Floats]
"""One (n, L) array of scores for each member."""
Params = dict[str, NDArray[Any]]
"""What something has learned, as named arrays that can be stored as they are."""

T = TypeVar("T")
BLOCK_CELLS = 1 << 21


def blocks(count: int, width: int, cells: int = BLOCK_CELLS) -> Iterator[slice]:
    """Slices over `count` items of `width` cells each, about `cells` cells at a time."""
    step = max(1, cells // max(1, width))
    return (slice(start, start + step) for start in range(0, max(count, 1), step))


def each_block(work: Callable[[slice], T], count: int, width: int, cells: int) -> list[T]:
    """`work` on each of the `blocks`. A large job is shared among threads, as NumPy releases the GIL."""
    parts = list(blocks(count, width, cells))
    threads = min(os.cpu_count() or 1, 8, len(parts), count * width >> 20)
    if threads < 2:
        return list(map(work, parts))
    shares = [parts[len(parts) * thread // threads : len(parts) * (thread + 1) // threads] for thread in range(threads)]
    with ThreadPoolExecutor(threads) as pool:
        return list(chain.from_iterable(pool.map(lambda share: list(map(work, share)), shares)))


@contextmanager
def short_buffers() -> Iterator[None]:
    """Speeds up broadcasting within it. With its usual buffers, NumPy copies a broadcast row for every few rows."""
    with np.errstate():  # which puts the buffers' size back
        np.setbufsize(256)
        yield


def transposed(array: NDArray[Any]) -> NDArray[Any]:
    """A contiguous transpose, copied in tiles that stay in cache."""
    columns = np.empty(array.shape[::-1], array.dtype)
    for rows in blocks(len(array), array.shape[1], cells=max(1 << 14, 64 * array.shape[1])):
        columns[:, rows] = array[rows].T
    return columns


def segment_starts(sizes: Ints) -> Ints:
    """Where each of some consecutive segments of these sizes begins."""
    return np.cumsum(sizes) - sizes


def concatenated_ranges(starts: Ints, lengths: Ints) -> Ints:
    """Returns the numbers from each start on, as many as its length.

    Examples:
        >>> concatenated_ranges(np.array([5, 0]), np.array([2, 3])).tolist()
        [5, 6, 0, 1, 2]
    """
    return np.arange(lengths.sum()) + np.repeat(starts - segment_starts(lengths), lengths)


def nest(prefix: str, params: Params) -> Params:
    """Puts the arrays' names under a prefix, so that several things can share one stored file."""
    return {f"{prefix}.{name}": value for name, value in params.items()}


def unnest(prefix: str, params: Params) -> Params:
    """The inverse of `nest`."""
    start = f"{prefix}."
    return {name.removeprefix(start): value for name, value in params.items() if name.startswith(start)}


def in_order(values: Floats, places: Ints, axis: int) -> Floats:
    """Returns the rows or columns at these places. Where that is all of them as they stand, nothing is copied."""
    return values if np.array_equal(places, np.arange(values.shape[axis])) else values.take(places, axis)
