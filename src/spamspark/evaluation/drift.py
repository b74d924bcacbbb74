"""How far the messages being scored are from those that a model was trained on."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spamspark.evaluation.score_counts import ScoreCounts, ratio
from spamspark.text.tokens import words_of
from spamspark.text.word_index import hashed

# Calibrated scores crowd at both ends. Stored baselines rely on these.
EDGES = (0.001, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999)
BINS = len(EDGES) + 1
LEAST_SHARE = 1e-4  # keeps the index finite where a bin is empty
SAMPLE_BYTES = 4 << 20  # of text, for the share of unknown words
Counts = Counter[Any]


def _word_hashes(texts: pa.Array) -> NDArray[np.uint32]:
    return (hashed(words_of(texts)[0]) >> np.uint64(32)).astype(np.uint32)


def _bins(scores: NDArray[np.float64], weights: Any = None) -> NDArray[Any]:
    return np.bincount(np.searchsorted(EDGES, scores, side="right"), weights, BINS)


@dataclass(frozen=True)
class Baseline:
    """What a model saw at training. Each field is None in a model of format version 1."""

    score_shares: NDArray[np.float64] | None = None
    known_words: NDArray[np.uint32] | None = None  # sorted hashes
    unknown_share: float | None = None

    @classmethod
    def of(cls, scored: ScoreCounts, training: pa.Array, held_out: pa.Array) -> "Baseline":
        known, later = np.unique(_word_hashes(training)), _word_hashes(held_out)
        counts = _bins(scored.values, scored.ham + scored.spam)
        return cls(counts / counts.sum(), known, ratio((~np.isin(later, known)).sum(), len(later)))

    def count(self, texts: pa.Array, scores: NDArray[np.float64], sampled: float) -> Counts:
        """One batch's part of what `drift` needs. Words are counted in a share of its texts."""
        counts: Counts = Counter(
            {("bin", n): size for n, size in enumerate(_bins(scores).tolist())}
        )
        known = self.known_words
        if sampled and known is not None and len(known):
            chosen = np.random.default_rng(texts.nbytes).random(len(texts)) < sampled
            words = _word_hashes(texts.take(np.flatnonzero(chosen)))
            nearest = known.take(np.searchsorted(known, words), mode="clip")
            counts.update({"words": len(words), "unknown": int((nearest != words).sum())})
        return counts


UNKNOWN = Baseline()


def drift(
    counts: Counts, flagged: int, baseline: Baseline, held_out: dict[str, Any]
) -> dict[str, Any]:
    """Each figure `now` and at `training`, which `held_out` has the metrics of."""
    bins = np.array([counts["bin", number] for number in range(BINS)])
    messages, before, index = int(bins.sum()), baseline.score_shares, None
    if messages and before is not None:
        now, then = (shares.clip(LEAST_SHARE) for shares in (bins / messages, before))
        index = float((now - then) @ np.log(now / then))
    tp, fp, tn, fn = (held_out["at_threshold"][cell] for cell in ("tp", "fp", "tn", "fn"))
    return {
        "scores": {
            "edges": list(EDGES),
            "now": (bins / messages).tolist() if messages else None,
            "training": None if before is None else before.tolist(),
            "psi": index,
        },
        "unknown_words": {
            "now": ratio(counts["unknown"], counts["words"]),
            "training": baseline.unknown_share,
        },
        "spam_rate": {
            "now": ratio(flagged, messages),
            "training": ratio(tp + fp, tp + fp + tn + fn),
        },
    }
