"""Progress bars, on standard error."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(items: Iterable[T], title: str, total: int | None = None, unit: str = "step") -> Iterable[T]:
    return tqdm(items, desc=title, total=total, unit=unit, mininterval=0.5, smoothing=0.05)
