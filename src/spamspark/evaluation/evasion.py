"""The evasion test: how a model does once messages are disguised, or padded with ham."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spamspark.cluster.blocks import Blocks
from spamspark.evaluation.score_counts import ratio
from spamspark.evaluation.splits import chance
from spamspark.text.disguises import DISGUISES, disguised

if TYPE_CHECKING:
    from spamspark.scoring.classifier import Classifier

MOST_OF_A_CLASS = 10_000
MESSAGES_IN_A_TASK = 5_000
CLEAN, FILLER = "clean", "filler"


def _padded(texts: pa.Array, ham: pa.Array, seed: int) -> pa.Array:
    """Each text, and after it as much ham again, from a random place in all the ham."""
    innocent = " ".join(ham.to_pylist()) + " "
    lengths = pc.utf8_length(texts).to_numpy()
    starts = np.random.default_rng(seed).integers(0, len(innocent), len(texts))
    innocent *= 2 + int(lengths.max()) // len(innocent)
    filler = [innocent[start : start + size] for start, size in zip(starts, lengths, strict=True)]
    return pc.binary_join_element_wise(texts, pa.array(filler, pa.string()), "\n")


def _variants(block: pa.Table, seed: int) -> Iterator[tuple[str, pa.Array]]:
    texts = block["text"].fill_null("").combine_chunks()
    yield CLEAN, texts
    for how in DISGUISES:
        yield how, disguised(texts, how, seed)
    if len(ham := texts.take(np.flatnonzero(block["label"].to_numpy() == 0))):
        yield FILLER, _padded(texts, ham, seed)


def evasion_test(
    frame: DataFrame, classifier: "Classifier", sizes: tuple[int, int], seed: int
) -> dict[str, dict[str, float | None]]:
    """`frame` has `text`, `mail_features` and `label`, and these numbers of ham and spam."""

    def count(model: "Classifier", block: pa.Table) -> Counter[Any]:
        counts, labels = Counter[Any](), block["label"].to_numpy()
        for how, texts in _variants(block, seed):
            scores = model.score(block.set_column(0, "text", texts))["score"].to_numpy()
            for name, cut in (("all", 0), ("half", 0.5), ("verdict", model.calibration.threshold)):
                counts.update((how, name, label) for label in labels[scores >= cut].tolist())
        return counts

    ham, spam = (MOST_OF_A_CLASS / max(size, 1) for size in sizes)
    sample = frame.where(chance(seed) < F.when(F.col("label") == 1, spam).otherwise(ham))
    tasks = math.ceil(sum(min(size, MOST_OF_A_CLASS) for size in sizes) / MESSAGES_IN_A_TASK)
    mixed = sample.repartition(tasks, chance("order")).sortWithinPartitions(chance("order"))
    counts = Blocks.of(mixed.select("text", "mail_features", "label")).sum_with(classifier, count)

    def share(how: str, name: str, label: int) -> float | None:
        return ratio(counts[how, name, label], counts[how, "all", label])

    return {
        how: {
            "recall": share(how, "half", 1),
            "fpr": share(how, "half", 0),
            "spam_caught": share(how, "verdict", 1),
            "ham_flagged": share(how, "verdict", 0),
        }
        for how in (CLEAN, *DISGUISES, FILLER)
    }
