import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tiny_network

from spamspark.errors import UserError
from spamspark.settings import NetworkSettings
from spamspark.training.launcher import _gloo_variables, run_on_ranks
from spamspark.training.loop import Training
from spamspark.training.shards import batches

RANDOM = np.random.default_rng(0)
TOKENS = (
    RANDOM.integers(1, 12, (50, 6)) * (np.arange(6) <= RANDOM.integers(0, 6, (50, 1)))
).astype(np.int32)
LABELS = (TOKENS[:, 0] > 5).astype(np.int32)


def shard(path, rows):
    columns = {"tokens": list(TOKENS[rows]), "label": LABELS[rows], "row": np.arange(50)[rows]}
    pq.write_table(pa.table(columns), path)
    return path.as_uri()


def train(spark, folder, shards, ranks, **settings):
    network = NetworkSettings(epochs=3, patience=3, **settings)
    training = Training(tiny_network.build, shards, shards, network, 0, folder.as_uri())
    return run_on_ranks(spark.sparkContext, ranks, training)


@pytest.fixture
def uneven(tmp_path):
    return [
        shard(tmp_path / "a.parquet", slice(0, 35)),
        shard(tmp_path / "b.parquet", slice(35, 50)),
    ]


def test_two_ranks_on_different_shards_match_keras_on_the_joined_batch(spark, tmp_path, uneven):
    import keras

    first, second = train(spark, tmp_path, uneven, ranks=2, batch=50)
    reference = tiny_network.build()
    loss = keras.losses.BinaryCrossentropy(from_logits=True)
    reference.compile(keras.optimizers.Adam(0.003, global_clipnorm=5.0), loss)
    reference.fit({"tokens": TOKENS}, LABELS, batch_size=50, epochs=3, verbose=0)
    assert first.digest == second.digest
    for found, expected in zip(first.weights, reference.get_weights(), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize(("ranks", "files", "messages"), [(2, 2, 50), (2, 1, 35), (1, 2, 50)])
def test_each_message_is_seen_once_an_epoch_however_uneven(
    spark, tmp_path, uneven, ranks, files, messages
):
    outcomes = train(spark, tmp_path, uneven[:files], ranks, batch=4)
    assert [epoch["messages"] for epoch in outcomes[0].history] == [messages] * 3
    assert len({outcome.digest for outcome in outcomes}) == 1


def test_batches_hold_every_row_once_with_only_padding_cut(uneven):
    found = list(batches(uneven, 4, seed=1))
    assert sorted(row for batch in found for row in batch["row"]) == list(range(50))
    assert all(batch["tokens"].sum() == TOKENS[batch["row"]].sum() for batch in found)
    assert min(batch["tokens"].shape[1] for batch in found) < 3


def test_more_ranks_than_slots_is_an_error_not_a_hang(spark):
    with pytest.raises(UserError, match="needs 3 task slots"):
        run_on_ranks(spark.sparkContext, 3, print)


def test_ranks_are_placed_as_horovod_places_them(monkeypatch):
    from horovod.runner.common.util.hosts import get_host_assignments, parse_hosts
    from horovod.runner.gloo_run import create_slot_env_vars

    monkeypatch.setattr("spamspark.training.launcher._interface", lambda _: "lo")
    for slot in get_host_assignments(parse_hosts("a:2,b:1,c:2"), 5):
        found = _gloo_variables(slot.rank, ["a", "a", "b", "c", "c"], ("driver", 1))
        assert create_slot_env_vars(slot).items() <= found.items()
