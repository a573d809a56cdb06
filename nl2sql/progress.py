"""Progress bars, on standard error and only for work that takes a while."""

import sys
from collections.abc import Collection, Iterable
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def track(items: Collection[Item], description: str) -> Iterable[Item]:
    # A log file gets a line now and then, not ten a second.
    interval = 0.1 if sys.stderr.isatty() else 10
    return tqdm(items, desc=description, delay=1, mininterval=interval, leave=False)
