"""The joint set: each message with its own label, and one inherited from the other source."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyspark.sql import functions as F

from spamspark.cluster.arrow import map_tables
from spamspark.features.shared_pairs import NO_LABEL, SharedPairs, word_pairs
from spamspark.settings.methods import JointSettings
from spamspark.text.vocabulary import Vocabulary
from spamspark.training.corpus import Corpus
from spamspark.training.shards import Batch

MOST_PAIRS = 1_000_000  # the commonest are kept, which bounds the driver's memory


def source_numbers(batch: pa.Table, names: list[str]) -> NDArray[np.int32]:
    return pc.index_in(batch["origin"], pa.array(names)).to_numpy()


def fit_shared_pairs(corpus: Corpus, vocabulary: Vocabulary) -> SharedPairs:
    shared = corpus.frame.sparkSession.sparkContext.broadcast(vocabulary)
    names = list(corpus.origins)

    def count(batch: pa.Table) -> pa.Table:
        found = word_pairs(shared.value.encode(batch["text"]), shared.value.topical)
        cells = 2 * source_numbers(batch, names) + batch["label"].to_numpy()
        return pa.table({"pair": found["pair"], "cell": cells[found["row"].to_numpy()]})

    schema = pa.schema({"pair": pa.int64(), "cell": pa.int32()})
    counts = [F.count_if(F.col("cell") == cell).alias(f"n{cell}") for cell in range(4)]
    pairs = map_tables(corpus.frame, count, schema).groupBy("pair").agg(*counts)
    in_both = pairs.where("n0 + n1 > 0 and n2 + n3 > 0")
    commonest = in_both.orderBy(F.expr("n0 + n1 + n2 + n3").desc(), "pair").limit(MOST_PAIRS)
    rows = np.array(sorted(commonest.collect()), np.int64).reshape(-1, 5)
    shared.destroy()
    totals = np.array([counts.sum(axis=0) for counts in corpus.origins.values()])
    shares = rows[:, 1:].reshape(-1, 2, 2) / totals
    return SharedPairs(rows[:, 0], shares[..., 1] - shares[..., 0])


@dataclass(frozen=True)
class JointLabels:
    """A label and a weight for each source. Validation has no `pairs` to inherit through."""

    messages: dict[str, int]  # by source
    settings: JointSettings
    vocabulary: Vocabulary
    pairs: SharedPairs | None = None

    def __call__(self, batch: pa.Table) -> Batch:
        own, labels = batch["label"].to_numpy(), np.full((len(batch), 2), NO_LABEL, np.int32)
        if self.pairs:
            terms = self.vocabulary.encode(batch["text"])
            labels = self.pairs.inherited(terms, self.vocabulary.topical)
        is_left_out = (labels[:, 0] == NO_LABEL) & bool(self.pairs and self.settings.shared_only)
        weights = np.where(labels == NO_LABEL, 0.0, self.settings.inherited_weight)
        if not self.settings.ham_inherits:  # `score` needs it to be ham for both outputs
            labels[own == 0], weights[own == 0] = 0, 1
        sources = source_numbers(batch, list(self.messages))
        sizes = np.array([*self.messages.values()])
        labels[range(len(batch)), sources], weights[range(len(batch)), sources] = own, 1
        weights[is_left_out] = 0
        if self.settings.equal_sources:
            weights *= sizes.mean() / sizes[sources, None]
        return {"label": labels.clip(0), "weight": weights.astype(np.float32)}
