from contextlib import ExitStack

import numpy as np
import pyarrow as pa
import pytest
from support import sample

from spamspark.cluster import components
from spamspark.cluster.arrow import map_tables
from spamspark.features.campaigns import with_campaign_ids, with_campaigns_grouped
from spamspark.features.minhash import KEYS, with_keys


def least_reachable(links):
    """By flooding, one link at a time."""
    least = {node: node for node, _ in links}
    while True:
        by_key, before = {}, dict(least)
        for node, key in links:
            by_key[key] = min(by_key.get(key, least[node]), least[node])
        for node, key in links:
            least[node] = min(least[node], by_key[key])
        if least == before:
            sizes = list(least.values())
            return {node: root for node, root in least.items() if sizes.count(root) > 1}


@pytest.mark.parametrize("links_in_a_task", [10_000, 150])
def test_components_are_those_of_flooding_on_one_task_or_many(spark, monkeypatch, links_in_a_task):
    monkeypatch.setattr(components, "LINKS_IN_A_TASK", links_in_a_task)
    links = [
        tuple(pair) for pair in np.random.default_rng(0).integers(-150, 150, (350, 2)).tolist()
    ]
    with ExitStack() as kept:
        frame = spark.createDataFrame([(a, [b]) for a, b in links], "node long, keys array<long>")
        found = components.components(frame, len(links), kept).collect()
    assert sorted(map(tuple, found)) == sorted(least_reachable(links).items())


def test_near_duplicates_share_a_campaign_and_a_group_and_other_messages_do_not(spark):
    texts, names = sample()[0], ["Ann", "Bartholomew", "Chidi", "Dolores", "Eun-ji"]
    pitches = [" ".join(texts[at : at + 6]) for at in range(0, len(texts), 6)]
    rows = [(n, f"Dear {name}, {text}") for n, text in enumerate(pitches) for name in names]
    frame = spark.createDataFrame([*rows, (-1, "123"), (-1, "456")], "pitch long, text string")
    frame = map_tables(frame, with_keys, pa.schema([("pitch", pa.int64()), *KEYS]))
    with ExitStack() as kept:
        ids = (
            with_campaign_ids(frame, len(rows), kept)
            .select("pitch", "campaign_id")
            .distinct()
            .collect()
        )
        groups = (
            with_campaigns_grouped(frame, len(rows), kept)
            .select("pitch", "group")
            .distinct()
            .collect()
        )
    for found in (ids, groups):
        assert len(found) == len(dict(found)) == len(set(dict(found).values())) == len(pitches) + 1
    assert dict(ids)[-1] is None


def test_a_chain_of_near_duplicates_takes_as_many_edges_as_messages():
    size = 1_000_000
    links = pa.table({"node": np.arange(size), "keys": [[0]] * size})
    (found,) = components._roots_within(iter([links]))
    assert len(found) == size
    assert not found["root"].to_numpy().any()
