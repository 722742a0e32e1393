"""Array types, and the row blocks that keep large jobs within bounded memory."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Members = Sequence[Floats]
"""One (n, L) array of scores for each member."""
Params = dict[str, NDArray[Any]]
"""What something has learned, as named arrays that can be stored as they are."""

BLOCK_CELLS = 1 << 21


def blocks(count: int, width: int, cells: int = BLOCK_CELLS) -> Iterator[slice]:
    """Slices over `count` items of `width` cells each, about `cells` cells at a time."""
    step = max(1, cells // max(1, width))
    return (slice(start, start + step) for start in range(0, max(count, 1), step))


def nest(prefix: str, params: Params) -> Params:
    return {f"{prefix}.{name}": value for name, value in params.items()}


def unnest(prefix: str, params: Params) -> Params:
    """The inverse of `nest`."""
    start = f"{prefix}."
    return {name.removeprefix(start): value for name, value in params.items() if name.startswith(start)}
