"""A histogram of scores by class: all that metrics and calibration need, at a bounded size."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

BINS_TO_A_UNIT = 4096  # of margin or of log-odds
FURTHEST = 64.0


@dataclass(frozen=True)
class ScoreCounts:
    """Bins in rising order. Each has its highest value, and its numbers of ham and spam."""

    keys: NDArray[np.int64]
    values: NDArray[np.float64]
    ham: NDArray[np.int64]
    spam: NDArray[np.int64]

    @classmethod
    def of_margins(cls, margins: NDArray[np.float64], labels: NDArray[np.int32]) -> "ScoreCounts":
        spam = labels.astype(np.int64)
        return cls(_bins(margins), margins, 1 - spam, spam)._merged()

    @classmethod
    def of_scores(
        cls, scores: NDArray[np.float64], labels: NDArray[np.int32], threshold: float
    ) -> "ScoreCounts":
        """No bin straddles 0.5 or the threshold, so the counts at both are exact."""
        with np.errstate(divide="ignore"):
            keys = 3 * _bins(np.log(scores) - np.log1p(-scores))
        spam = labels.astype(np.int64)
        return cls(
            keys + np.searchsorted([0.5, threshold], scores, side="right"), scores, 1 - spam, spam
        )._merged()

    def __add__(self, other: "ScoreCounts") -> "ScoreCounts":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return ScoreCounts(*map(np.concatenate, pairs))._merged()

    def _merged(self) -> "ScoreCounts":
        if not len(self.keys):
            return self
        order = np.argsort(self.keys, kind="stable")
        keys, starts = np.unique(self.keys[order], return_index=True)
        ham, spam = (np.add.reduceat(counts[order], starts) for counts in (self.ham, self.spam))
        return ScoreCounts(keys, np.maximum.reduceat(self.values[order], starts), ham, spam)


def _bins(values: NDArray[np.float64]) -> NDArray[np.int64]:
    return np.floor(np.clip(values, -FURTHEST, FURTHEST) * BINS_TO_A_UNIT).astype(np.int64)


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None
