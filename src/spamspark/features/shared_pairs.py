"""Word pairs that two sources share, and the labels that messages inherit through them."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spamspark.features.matrices import ragged
from spamspark.text.vocabulary import UNKNOWN

NO_LABEL = -1


def word_pairs(terms: pa.Array, topical: NDArray[np.bool_]) -> pa.Table:
    """Each `row`'s distinct `pair`s of neighbours, once stop words and punctuation are gone."""
    numbers, offsets = ragged(terms)
    rows = np.repeat(np.arange(len(terms)), np.diff(offsets))
    kept = np.append(topical, True)[numbers]  # an unknown word still parts its neighbours
    numbers, rows = numbers[kept].astype(np.int64), rows[kept]
    is_pair = (rows[1:] == rows[:-1]) & (numbers[1:] != UNKNOWN) & (numbers[:-1] != UNKNOWN)
    pairs = numbers[:-1] * len(topical) + numbers[1:]
    found = pa.table({"row": rows[1:][is_pair], "pair": pairs[is_pair]})
    return found.group_by(found.column_names, use_threads=False).aggregate([])


@dataclass(frozen=True)
class SharedPairs:
    pairs: NDArray[np.int64]  # in rising order
    leanings: NDArray[np.float64]  # by pair and source: the share of its spam, less that of its ham

    def inherited(self, terms: pa.Array, topical: NDArray[np.bool_]) -> NDArray[np.int32]:
        """For each message and source, the class in which its shared pairs are more frequent."""
        found = word_pairs(terms, topical)
        found = found.filter(np.isin(found["pair"].to_numpy(), self.pairs))
        rows, places = found["row"].to_numpy(), self.pairs.searchsorted(found["pair"].to_numpy())
        totals = np.zeros((len(terms), 2))
        np.add.at(totals, rows, self.leanings[places])
        has_pair = np.bincount(rows, minlength=len(terms)) > 0
        return np.where(has_pair[:, None], totals > 0, NO_LABEL).astype(np.int32)
