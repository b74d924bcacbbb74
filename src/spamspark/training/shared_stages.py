"""The fitted stages and kept blocks of one or more trainings on the same messages."""

import time
from collections.abc import Callable, Hashable
from contextlib import ExitStack
from typing import Any, TypeVar

Result = TypeVar("Result")


class SharedStages(ExitStack):
    """Fits each stage once. What stages keep on the executors is let go when the `with` ends."""

    def __init__(self) -> None:
        super().__init__()
        self._fitted: dict[Hashable, tuple[Any, float]] = {}
        self._used: set[Hashable] = set()
        self._saved = 0.0

    def once(self, key: Hashable, fit: Callable[[], Result]) -> Result:
        """`fit` must not call `once` itself, or the inner stage's time would count twice."""
        if key not in self._fitted:
            started = time.perf_counter()
            self._fitted[key] = fit(), time.perf_counter() - started
        elif key not in self._used:
            self._saved += self._fitted[key][1]
        self._used.add(key)
        return self._fitted[key][0]

    def timed(self, train: Callable[[], Result]) -> tuple[Result, float]:
        """A training's result, and the seconds that it would have taken with nothing shared."""
        self._used, self._saved, started = set(), 0.0, time.perf_counter()
        return train(), time.perf_counter() - started + self._saved
