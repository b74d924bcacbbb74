import numpy as np
import pytest
from scipy.optimize import nnls
from scipy.sparse import csr_array
from sklearn.decomposition import NMF
from support import blocks_of

from spamspark.cluster.blocks import Held
from spamspark.config import combine
from spamspark.errors import UserError
from spamspark.features.als import fit_als, fit_svd
from spamspark.features.matrices import rows_table
from spamspark.features.nmf import fit_nmf
from spamspark.features.reductions import factorise
from spamspark.settings.methods import AlsSettings

RANDOM = np.random.default_rng(0)
MATRIX = (RANDOM.random((210, 80)) * (RANDOM.random((210, 80)) < 0.15)).astype(np.float32)
MATRIX[0] = 0
ROWS = csr_array(MATRIX)
VALUES = np.linalg.svd(MATRIX, compute_uv=False)


def held(matrix=MATRIX):
    return Held([rows_table(csr_array(part)) for part in np.array_split(matrix, 3)])


def least_error(rank):
    return np.linalg.norm(VALUES[rank:]) / np.linalg.norm(VALUES)


@pytest.mark.parametrize(
    ("settings", "rank"),
    [({}, 10), ({"rounds": 2}, 5), ({"rounds": 2, "second_rank": 3}, 3)],
)
def test_als_is_within_a_hundredth_of_a_truncated_svd(settings, rank):
    found = fit_als(held(), *MATRIX.shape, AlsSettings(rank=10, **settings), seed=0)
    factors = found.model.fold_in(ROWS)
    error = np.linalg.norm(MATRIX - factors @ found.q.T) / np.linalg.norm(MATRIX)
    assert factors.shape == (210, rank)
    assert least_error(rank) - 1e-5 <= error <= 1.01 * least_error(rank)


def test_a_new_row_is_folded_in_by_the_ridge_equation():
    found = fit_als(held(), *MATRIX.shape, AlsSettings(rank=10, penalty=0.5), seed=0)
    new = RANDOM.random((4, 80)).astype(np.float32)
    expected = new @ found.q @ np.linalg.inv(found.q.T @ found.q + 0.5 * np.eye(10))
    np.testing.assert_allclose(found.model.fold_in(csr_array(new)), expected, atol=1e-5)


@pytest.mark.parametrize("fit", [fit_svd, fit_nmf])
def test_the_reconstruction_figures_agree_with_a_dense_calculation(fit):
    found = fit(held(), *MATRIX.shape, 6, 7, seed=0)
    rebuilt = found.model.fold_in(ROWS) @ found.q.T
    lengths = np.linalg.norm(MATRIX[1:], axis=1) * np.linalg.norm(rebuilt[1:], axis=1)
    expected = {
        "mse": np.square(MATRIX - rebuilt).mean(),
        "frobenius_error": np.linalg.norm(MATRIX - rebuilt),
        "relative_error": np.linalg.norm(MATRIX - rebuilt) / np.linalg.norm(MATRIX),
        "cosine_similarity": ((MATRIX * rebuilt)[1:].sum(axis=1) / lengths).mean(),
    }
    assert found.reconstruction == pytest.approx(expected, rel=1e-4)


def test_the_svd_finds_the_singular_values_and_orthonormal_directions():
    found = fit_svd(held(), *MATRIX.shape, 6, 20, seed=0)
    lengths = np.linalg.norm(found.model.fold_in(ROWS), axis=0)
    np.testing.assert_allclose(lengths, VALUES[:6], rtol=2e-3)
    np.testing.assert_allclose(found.q.T @ found.q, np.eye(6), atol=1e-6)


def test_nmf_folds_in_as_nnls_does_and_fits_as_well_as_scikit_learn():
    found = fit_nmf(held(), *MATRIX.shape, 6, 20, seed=0)
    expected = [nnls(found.q, row)[0] for row in MATRIX[:30]]
    np.testing.assert_allclose(found.model.fold_in(ROWS)[:30], expected, atol=1e-4)
    assert found.q.min() >= 0
    theirs = NMF(6, random_state=0, max_iter=500).fit(MATRIX).reconstruction_err_
    assert found.reconstruction["frobenius_error"] < 1.01 * theirs


@pytest.mark.parametrize("reduction", ["als", "nmf"])
def test_factors_are_the_same_on_one_partition_on_seven_and_in_one_task(spark, reduction):
    chosen = {"dimensions": 10, "iterations": 3}
    settings = combine({"representation": chosen, "als": {"rank": 10, "iterations": 3}})
    with blocks_of(spark, MATRIX, 7).kept() as small:
        sources = blocks_of(spark, MATRIX, 1), blocks_of(spark, MATRIX, 7), small
        one, *others = (
            factorise(reduction, rows, *MATRIX.shape, settings).model for rows in sources
        )
    for other in others:
        np.testing.assert_allclose(other.fold_in(ROWS), one.fold_in(ROWS), atol=1e-3)


def test_a_rank_above_the_datas_is_lowered():
    found = fit_als(held(np.tile(MATRIX[1:5], (10, 1))), 40, 80, AlsSettings(), seed=0)
    assert found.reconstruction["relative_error"] < 0.01
    assert 4 <= found.model.shape[1] <= 40
    assert np.isfinite(found.model.projection).all()


def test_rows_of_zeros_alone_are_refused():
    with pytest.raises(UserError, match="every row is zero"):
        fit_als(held(0 * MATRIX), *MATRIX.shape, AlsSettings(), seed=0)
