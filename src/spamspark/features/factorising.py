"""What ALS, the SVD and NMF share: a pass over the rows, and how well P Q' rebuilds them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, Protocol, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spamspark.errors import UserError
from spamspark.features.matrices import Rows, rows_of, squared_lengths

if TYPE_CHECKING:
    from spamspark.cluster.blocks import Passes

Floats = NDArray[np.float64]


class Folding(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...

    def fold_in(self, rows: Rows) -> NDArray[np.float32]: ...


Model = TypeVar("Model", bound=Folding, covariant=True)


def _products(model: Folding, block: pa.Table) -> NDArray[np.float32]:
    rows = rows_of(block, model.shape[0])
    factors = model.fold_in(rows)
    return np.vstack([rows.T @ factors, factors.T @ factors])


def products(rows: "Passes", model: Folding) -> tuple[Floats, Floats]:
    """X'P and P'P, where `model` gives P."""
    total = rows.sum_with(model, _products).astype(np.float64)
    if not total.any():
        raise UserError("There is nothing to factorise: every row is zero.")
    return total[: model.shape[0]], total[model.shape[0] :]


def _errors(shared: tuple[Folding, NDArray[np.float32], Floats], block: pa.Table) -> Floats:
    model, q, gram = shared
    rows = rows_of(block, len(q))
    factors = model.fold_in(rows).astype(np.float64)
    own, rebuilt = squared_lengths(rows), np.einsum("ij,ij->i", factors @ gram, factors)
    common = np.einsum("ij,ij->i", rows @ q, factors)
    cosines = common / np.sqrt(np.maximum(own * rebuilt, 1e-100))
    left = (own - 2 * common + rebuilt).sum()
    return np.array([len(block), np.count_nonzero(own), own.sum(), left, cosines.sum()])


@dataclass(frozen=True)
class Factorisation(Generic[Model]):
    model: Model
    q: Floats
    reconstruction: dict[str, float]

    @classmethod
    def of(cls, rows: "Passes", model: Model, q: Floats) -> "Factorisation[Model]":  # type: ignore[misc]
        shared = model, q.astype(np.float32, order="C"), q.T @ q
        messages, filled, square, left, cosines = rows.sum_with(shared, _errors).tolist()
        left = max(left, 0)
        figures = {
            "mse": left / (messages * len(q)),
            "frobenius_error": left**0.5,
            "relative_error": (left / square) ** 0.5,
            "cosine_similarity": cosines / filled,
        }
        return cls(model, q, figures)
