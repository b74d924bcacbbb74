"""A linear SVM with squared hinge loss, by dual coordinate descent (Hsieh et al. 2008).

A message's vector holds `scale[f]` for each feature that it has, divided by its length. The
model is one table with a row for each bucket: `weight * scale` beside `scale ** 2`, so that
scoring reads one cache line for each feature. The last row holds the bias.
"""

import numpy as np
from numpy.typing import NDArray

from spamspark.compiled import compiled
from spamspark.features.hashing import TEXT_BUCKETS, Buckets, Features

Table = NDArray[np.float32]

# Added to each squared length: about one rare feature. Without it, a text with a single
# known feature would be scaled up until that feature decided it.
LENGTH_FLOOR = 25.0
# A mail has about a tenth as many header features as text features, which would drown them.
MAIL_EMPHASIS = 4.0
TOLERANCE = 0.05
# Most messages lie far beyond the margin, so each full pass is followed by passes over the rest.
PASSES_OVER_ACTIVE = 4


def squared_scales(ham: NDArray[np.int64], spam: NDArray[np.int64]) -> NDArray[np.float32]:
    """Favour features that are rare and one-sided: idf^2.5 * (|log odds ratio| + 0.3).

    They are sized so that a feature of one message has about LENGTH_FLOOR. The arguments count
    the messages with each feature, and end with the number of messages.
    """
    scales = np.zeros(len(ham), np.float32)
    seen = np.flatnonzero(ham + spam)
    all_ham, all_spam = max(ham[-1], 1), max(spam[-1], 1)
    ham, spam, total = ham[seen], spam[seen], all_ham + all_spam
    idf = np.log((1 + total) / (1 + ham + spam), dtype=np.float32) + 1
    odds = np.log((spam / all_spam + 1 / total) / (ham / all_ham + 1 / total), dtype=np.float32)
    rarity = idf / np.float32(np.log((1 + total) / 2) + 1)
    scales[seen] = LENGTH_FLOOR * np.square(rarity) * np.sqrt(rarity) * (np.abs(odds) + 0.3)
    scales[TEXT_BUCKETS:] *= MAIL_EMPHASIS
    return scales


@compiled
def count_features(
    features: Features, groups: NDArray[np.int64], counts: NDArray[np.int32]
) -> None:
    """Add each message's features to the row of `counts` for its group, and 1 to its end."""
    for index, group in enumerate(groups):
        tally = counts[group]
        tally[-1] += 1
        for bucket in features.buckets[features.offsets[index] : features.offsets[index + 1]]:
            tally[bucket] += 1


@compiled
def sums(buckets: Buckets, table: Table) -> tuple[float, float]:
    """A message's sum of weights, and its squared length before it is made 1."""
    weight, square = 0.0, LENGTH_FLOOR
    for bucket in buckets:
        weight += table[bucket, 0]
        square += table[bucket, 1]
    return weight, square


@compiled
def margin(buckets: Buckets, table: Table) -> float:
    weight, square = sums(buckets, table)
    return float(weight / np.sqrt(square) + table[-1, 0])


@compiled
def margins_of(features: Features, rows: NDArray[np.int64], table: Table) -> NDArray[np.float64]:
    buckets, offsets = features
    margins = np.empty(len(rows))
    for at, index in enumerate(rows):
        margins[at] = margin(buckets[offsets[index] : offsets[index + 1]], table)
    return margins


@compiled
def descend(
    features: Features,
    signs: NDArray[np.float64],
    rows: NDArray[np.int64],
    duals: NDArray[np.float64],
    table: Table,
    c: float,
    workers: int,
    sweeps: int,
) -> None:
    """Improve `duals` and `table` in place, on the given rows.

    Every update to the table counts `workers` times, as if the other workers made it too.
    That makes it safe to add up their changes afterwards (CoCoA+, Ma et al. 2015).
    """
    ridge = 0.5 / c
    random = np.uint64(len(rows))
    for _ in range(sweeps):
        active = rows.copy()
        count, worst = len(active), 0.0
        for attempt in range(1 + PASSES_OVER_ACTIVE):
            for at in range(count - 1, 0, -1):
                random = random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                other = np.int64(random >> np.uint64(33)) % (at + 1)
                active[at], active[other] = active[other], active[at]
            visited, count = count, 0
            for at in range(visited):
                index = active[at]
                buckets = features.buckets[features.offsets[index] : features.offsets[index + 1]]
                weight, square = sums(buckets, table)
                length = np.sqrt(square)
                slope = signs[index] * (weight / length + table[-1, 0]) - 1 + ridge * duals[index]
                if duals[index] > 0 or slope < 0.1:
                    active[count] = index
                    count += 1
                if duals[index] == 0 and slope >= 0:
                    continue
                if attempt == 0:
                    worst = max(worst, abs(slope))
                curvature = workers * (2 - LENGTH_FLOOR / square) + ridge
                change = max(-slope / curvature, -duals[index])
                duals[index] += change
                step = workers * change * signs[index]
                table[-1, 0] += step
                scaled = np.float32(step / length)
                for bucket in buckets:
                    table[bucket, 0] += scaled * table[bucket, 1]
        if worst < TOLERANCE:
            return
