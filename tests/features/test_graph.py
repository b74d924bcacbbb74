"""The graph and its network, against dense calculations written out from the formulas."""

import itertools
import math
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from scipy.sparse import csr_array

from spamspark.config import combine
from spamspark.features.graph import Attachment, Bm25, bm25_idf, normalised
from spamspark.features.sequences import padded_bag
from spamspark.features.topics import Topics
from spamspark.networks.architectures import Words
from spamspark.networks.export import dense_layers, weights_of
from spamspark.networks.forward import logits
from spamspark.networks.graph import GraphReader, graph_network
from spamspark.settings.methods import GraphSettings
from spamspark.text.vocabulary import Vocabulary
from spamspark.training.graph import pmi_edges, topic_edges

RANDOM = np.random.default_rng(0)
NAMES = ["aa", "bb", "cc", "dd", "ee", "ff", "gg", "hh"]
TOPICAL = np.arange(8) < 7
COUNTS = (RANDOM.poisson(0.8, (6, 8)) * (np.arange(6) > 0)[:, None]).astype(np.float32)
TOPICS = Topics(RANDOM.gamma(0.5, 4, (8, 2)) + 0.1, np.array([0.3, 0.4]))
EDGES = np.triu(RANDOM.random((10, 10)) * (RANDOM.random((10, 10)) < 0.6), 1)
EDGES[0, 1] = EDGES[2, 9] = 0.5
EDGES[8, 9] = 0
LOOP = 1.5


def test_pmi_agrees_with_counting_every_window(spark):
    words = [RANDOM.choice([*NAMES, "zz"][n % 6 :][:4], RANDOM.integers(12)) for n in range(90)]
    found = [[NAMES.index(word) for word in text if word in NAMES[:7]] for text in words]
    windows = [set(t[at : at + 3]) for t in found if t for at in range(max(len(t) - 2, 1))]
    seen = Counter(pair for one in windows for pair in itertools.product(one, one))
    expected = np.zeros((8, 8))
    for (a, b), together in seen.items():
        if a != b and together >= 4:
            expected[a, b] = max(math.log(together * len(windows) / seen[a, a] / seen[b, b]), 0)
    expected *= expected == expected.max(axis=1, keepdims=True)
    vocabulary = Vocabulary(pa.array(NAMES), np.arange(8, dtype=np.int32), pa.array(NAMES), TOPICAL)
    frame = spark.createDataFrame([(" ".join(text),) for text in words], ["text"]).repartition(3)
    settings = GraphSettings(window=3, min_windows=4, neighbours=1)
    assert expected.any()
    np.testing.assert_allclose(pmi_edges(frame, vocabulary, settings).toarray(), expected)


def test_a_topic_is_joined_to_its_topical_words_by_its_share_of_them():
    expected = (TOPICS.weights / TOPICS.weights.sum(axis=1, keepdims=True)).T * TOPICAL
    np.testing.assert_allclose(topic_edges(TOPICS, TOPICAL).toarray(), expected)


def dense_states(edges, nodes, kernels):
    whole = edges + edges.T + LOOP * np.eye(10)
    degrees, lengths = whole.sum(axis=1), COUNTS.sum(axis=1, keepdims=True)
    having = (COUNTS > 0).sum(axis=0)
    idf = np.log(1 + (6 - having + 0.5) / (having + 0.5))
    bm25 = idf * COUNTS * 2.2 / (COUNTS + 1.2 * (0.25 + 0.75 * lengths / lengths.mean()))
    incoming = np.hstack([bm25, TOPICS.theta(csr_array(COUNTS))])
    own = LOOP + incoming.sum(axis=1, keepdims=True)
    states = np.zeros((6, nodes.shape[1]))
    for kernel in kernels:
        arriving = incoming / np.sqrt(own * degrees) @ nodes
        states = np.maximum((LOOP / own * states + arriving) @ kernel, 0)
        nodes = np.maximum(whole / np.sqrt(np.outer(degrees, degrees)) @ nodes @ kernel, 0)
    return states


def attached(edges, counts=COUNTS):
    adjacency, degrees = normalised(csr_array(edges), LOOP)
    bm25 = Bm25(bm25_idf((COUNTS > 0).sum(axis=0), 6), COUNTS.sum() / 6, 1.2, 0.75)
    return adjacency, Attachment(bm25, TOPICS, degrees, LOOP).normalised(csr_array(counts))


@pytest.fixture(scope="module")
def network():
    settings = combine({"method": "sgnn", "network.units": 16}).network
    vectors = RANDOM.normal(0, 3, (8, 5)).astype(np.float32)
    model = graph_network(attached(EDGES)[0], Words(8, vectors, trainable=False), settings)
    np.testing.assert_array_equal(weights_of(model)["graph"][0], vectors)
    return model


def scores(network, edges, counts=COUNTS):
    weights, (adjacency, message) = weights_of(network), attached(edges, counts)
    return logits(GraphReader.of(adjacency, weights).read(*message), dense_layers(weights))


def test_keras_and_numpy_both_agree_with_the_dense_forward_pass(network):
    weights = weights_of(network)
    words, topics, *kernels = weights["graph"]
    expected = logits(
        dense_states(EDGES, np.vstack([words, topics]), kernels), dense_layers(weights)
    )
    words, topics, loop = attached(EDGES)[1]
    assert len(kernels) == 3
    assert np.ptp(expected) > 0.05
    np.testing.assert_allclose(scores(network, EDGES), expected, atol=1e-5)
    inputs = padded_bag(words, 9) | {"topics": topics, "loop": loop}
    np.testing.assert_allclose(network(inputs), expected, atol=1e-5)


@pytest.mark.parametrize("edge", [(0, 1), (2, 9)], ids=["PMI", "topic"])
def test_changing_an_edge_changes_a_score(network, edge):
    changed = EDGES.copy()
    changed[edge] = 3
    assert np.abs(scores(network, changed) - scores(network, EDGES)).max() > 1e-3


def test_a_score_does_not_depend_on_the_batch(network):
    alone = [scores(network, EDGES, row[None])[0] for row in COUNTS]
    np.testing.assert_allclose(alone, scores(network, EDGES), atol=1e-6)
