import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tiny_network

from spamspark.errors import UserError
from spamspark.settings.methods import NetworkSettings
from spamspark.training.launcher import _gloo_variables, run_on_ranks
from spamspark.training.loop import Training
from spamspark.training.shards import batches
from spamspark.training.slots import choose_ranks

RANDOM = np.random.default_rng(0)
TOKENS = (
    RANDOM.integers(1, 12, (50, 6)) * (np.arange(6) <= RANDOM.integers(0, 6, (50, 1)))
).astype(np.int32)
LABELS = (TOKENS[:, 0] > 5).astype(np.int32)


def shard(path, rows):
    columns = {"tokens": list(TOKENS[rows]), "label": LABELS[rows], "row": np.arange(50)[rows]}
    pq.write_table(pa.table(columns), path)
    return path.as_uri()


def train(spark, folder, shards, ranks, class_weights=(1, 1), **settings):
    network = NetworkSettings(**{"epochs": 3, "patience": 3} | settings)
    uri = folder.as_uri()
    training = Training(tiny_network.build, shards, shards, network, 0, uri, list(class_weights))
    return run_on_ranks(spark.sparkContext, ranks, training)


@pytest.fixture
def uneven(tmp_path):
    return [
        shard(tmp_path / "a.parquet", slice(0, 35)),
        shard(tmp_path / "b.parquet", slice(35, 50)),
    ]


def test_two_ranks_on_different_shards_match_keras_on_the_joined_batch(spark, tmp_path, uneven):
    import keras

    first, second = train(spark, tmp_path, uneven, ranks=2, class_weights=(0.5, 3), batch=50)
    reference = tiny_network.build()
    loss = keras.losses.BinaryCrossentropy(from_logits=True)
    reference.compile(keras.optimizers.Adam(0.003, global_clipnorm=5.0), loss)
    options = {"batch_size": 50, "epochs": 3, "class_weight": {0: 0.5, 1: 3}, "verbose": 0}
    losses = reference.fit({"tokens": TOKENS}, LABELS, **options).history["loss"]
    assert [epoch["loss"] for epoch in second.history] == pytest.approx(losses, abs=1e-5)
    assert first.digest == second.digest
    weights = [array for layer in first.weights.values() for array in layer]
    for found, expected in zip(weights, reference.get_weights(), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize(("ranks", "files", "messages"), [(2, 2, 50), (2, 1, 35), (1, 2, 50)])
def test_each_message_is_seen_once_an_epoch_however_uneven(
    spark, tmp_path, uneven, ranks, files, messages
):
    outcomes = train(spark, tmp_path, uneven[:files], ranks, batch=4)
    assert [epoch["messages"] for epoch in outcomes[0].history] == [messages] * 3
    assert len({outcome.digest for outcome in outcomes}) == 1


def test_all_ranks_stop_together_and_keep_the_best_epoch(spark, tmp_path, uneven):
    first, second = train(spark, tmp_path / "long", uneven, 2, epochs=9, patience=2, least_gain=5)
    assert len(first.history) == len(second.history) == 3
    assert [e["validation_loss"] for e in first.history] == [
        e["validation_loss"] for e in second.history
    ]
    assert first.digest == train(spark, tmp_path / "short", uneven, 2, epochs=1)[0].digest


def test_mixed_precision_follows_full_precision(spark, tmp_path, uneven):
    mixed, full = (
        train(spark, tmp_path / str(flag), uneven, 2, batch=8, mixed_precision=flag)[0]
        for flag in (True, False)
    )
    assert mixed.digest != full.digest
    assert mixed.history[-1]["loss"] == pytest.approx(full.history[-1]["loss"], abs=0.003)
    assert mixed.history[-1]["loss"] < mixed.history[0]["loss"] - 0.003


def test_ranks_follow_the_cluster_while_the_data_can_use_them(spark, monkeypatch):
    assert choose_ranks(spark.sparkContext, NetworkSettings(), 10**9) == 2
    monkeypatch.setattr("spamspark.training.slots.require_slots", lambda *_: 12)
    found = [choose_ranks(spark.sparkContext, NetworkSettings(), n) for n in (50, 4000, 10**6)]
    assert found == [2, 5, 12]


def test_batches_hold_every_row_once_with_only_padding_cut(uneven):
    found = list(batches(uneven, 4, seed=1))
    assert sorted(row for batch in found for row in batch["row"]) == list(range(50))
    assert all(batch["tokens"].sum() == TOKENS[batch["row"]].sum() for batch in found)


@pytest.mark.parametrize(("longest", "least_filled", "most_filled"), [(200, 0.8, 1), (20, 0, 0.7)])
def test_only_long_messages_are_batched_by_length(tmp_path, longest, least_filled, most_filled):
    tokens = (np.arange(200) <= RANDOM.integers(0, longest, (400, 1))).astype(np.int32)
    pq.write_table(pa.table({"tokens": list(tokens)}), tmp_path / "a.parquet")
    found = [batch["tokens"] for batch in batches([(tmp_path / "a.parquet").as_uri()], 16, seed=0)]
    assert least_filled < tokens.sum() / sum(batch.size for batch in found) < most_filled


def test_an_empty_shard_from_spark_holds_no_batches(spark, tmp_path, uneven):
    spark.read.parquet(uneven[0]).where("row < 0").write.parquet(str(tmp_path / "empty"))
    empty = [path.as_uri() for path in (tmp_path / "empty").glob("*.parquet")]
    assert list(batches(empty, 4, seed=1)) == []
    assert len(list(batches([*empty, uneven[0]], 35, seed=1))) == 1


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
