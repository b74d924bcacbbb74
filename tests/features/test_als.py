import numpy as np
import pytest
from scipy.sparse import csr_array

from spamspark.cluster.blocks import Blocks, pack
from spamspark.features.als import fit_factors
from spamspark.features.matrices import sparse_table
from spamspark.settings import AlsSettings

RANDOM = np.random.default_rng(0)
MATRIX = (RANDOM.random((210, 80)) * (RANDOM.random((210, 80)) < 0.15)).astype(np.float32)


def factorise(spark, matrix, partitions, rank):
    parts = np.array_split(matrix, partitions)
    chunks = [chunk for part in parts for chunk in pack(sparse_table(csr_array(part)))]
    blocks = Blocks(spark.sparkContext.parallelize(chunks, partitions))
    return fit_factors(blocks, matrix.shape[1], AlsSettings(rank=rank), seed=0)


@pytest.fixture(scope="module")
def factors(spark):
    return factorise(spark, MATRIX, 1, rank=10)


def test_the_error_is_within_a_hundredth_of_a_truncated_svds(factors):
    values = np.linalg.svd(MATRIX, compute_uv=False)
    best = np.linalg.norm(values[10:]) / np.linalg.norm(values)
    rows = factors.fold_in(csr_array(MATRIX))
    rebuilt = rows @ np.linalg.lstsq(rows, MATRIX, rcond=None)[0]
    for error in (
        factors.relative_error,
        np.linalg.norm(MATRIX - rebuilt) / np.linalg.norm(MATRIX),
    ):
        assert best - 1e-5 <= error <= 1.01 * best


def test_partitions_do_not_change_the_factors(spark, factors):
    one, seven = (f.fold_in(csr_array(MATRIX)) for f in (factors, factorise(spark, MATRIX, 7, 10)))
    np.testing.assert_allclose(one @ one.T, seven @ seven.T, atol=1e-4)


def test_a_rank_above_the_datas_is_lowered(spark):
    repeated = np.tile(MATRIX[:4], (10, 1))
    found = factorise(spark, repeated, 2, rank=300)
    assert found.relative_error < 0.01
    assert 4 <= found.projection.shape[1] <= 40
    assert np.isfinite(found.projection).all()
