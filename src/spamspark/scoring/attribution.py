"""How much each word adds to a message's margin, and how that is put in words."""

import functools
from typing import TYPE_CHECKING, NamedTuple, Protocol, runtime_checkable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from spamspark.scoring.reasons import Reasons

if TYPE_CHECKING:
    from scipy.sparse import csr_array

LARGEST = 9999  # hundredths


class Shares(NamedTuple):
    """By rising row, and the weightiest first within each."""

    rows: NDArray[np.int64]
    names: pa.Array
    weights: NDArray[np.float64]


@runtime_checkable
class Explainer(Protocol):
    """A model whose margin is a sum, so that it knows each word's share exactly."""

    def explained(self, batch: pa.Table, most: int) -> tuple[NDArray[np.float64], Shares] | None:
        """The margins and the `most` weightiest shares of each, or None if it is not linear."""


def weightiest(
    rows: NDArray[np.int64], weights: NDArray[np.float64], most: int
) -> NDArray[np.int64]:
    """Which to keep, in the order of `Shares`."""
    order = np.lexsort((-np.abs(weights), rows))
    return order[np.arange(len(order)) - np.searchsorted(rows[order], rows[order]) < most]


def term_shares(
    rows: "csr_array", weights: NDArray[np.float64], terms: pa.Array, most: int
) -> Shares:
    """For a model that is linear in weighted terms."""
    cells = rows.tocoo()
    shares = cells.data * weights[cells.col]
    kept = weightiest(cells.row, shares, most)
    names = pc.binary_join_element_wise("word", terms.take(cells.col[kept]).cast(pa.string()), " ")
    return Shares(cells.row[kept].astype(np.int64), names, shares[kept])


@functools.cache
def _figures() -> pa.Array:
    return pa.array([f"{value / 100:+.2f}" for value in range(-LARGEST, LARGEST + 1)])


def as_reasons(shares: Shares, slope: float) -> Reasons:
    """Such as `word prize +1.25`, in log odds of spam. Those that round to nothing are left out."""
    hundredths = np.rint(100 * slope * shares.weights).clip(-LARGEST, LARGEST).astype(np.int64)
    kept = np.flatnonzero(hundredths)
    names = shares.names.take(kept).cast(pa.string())
    figures = _figures().take(hundredths[kept] + LARGEST)
    return Reasons(shares.rows[kept], pc.binary_join_element_wise(names, figures, " "))
