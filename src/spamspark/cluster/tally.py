"""Counts that tasks keep on the side, while they do other work."""

from collections import Counter
from collections.abc import Hashable, Mapping
from typing import Any

from pyspark import AccumulatorParam, SparkContext, TaskContext, accumulators

Counts = Counter[Any]
ByAttempt = dict[tuple[int, int, int], Counts]  # by branch, partition and attempt


class _Sums(AccumulatorParam[ByAttempt]):
    def zero(self, value: ByAttempt) -> ByAttempt:
        return {}

    def addInPlace(self, value1: ByAttempt, value2: ByAttempt) -> ByAttempt:
        for task, counts in value2.items():
            value1.setdefault(task, Counter()).update(counts)
        return value1


class Tally:
    """A task that Spark runs again replaces its counts, and so is not counted twice.

    Read it after the first action. In a later one, a lost partition can be made again by a task
    of another number.
    """

    def __init__(self, context: SparkContext) -> None:
        self._sums = context.accumulator({}, _Sums())

    def add(self, counts: Mapping[Hashable, int], branch: int = 0) -> None:
        task = TaskContext.get()
        assert task, "only tasks add to a tally"
        self._sums.add({(branch, task.partitionId(), task.taskAttemptId()): Counter(counts)})

    def by_task(self) -> dict[tuple[int, int], Counts]:
        return {key[:2]: counts for key, counts in sorted(self._sums.value.items())}

    def total(self) -> Counts:
        total: Counts = Counter()
        for counts in self.by_task().values():
            total.update(counts)
        return total

    def release(self) -> None:
        """PySpark keeps every accumulator for as long as it runs, which for `watch` is months."""
        accumulators._accumulatorRegistry.pop(self._sums.aid, None)
