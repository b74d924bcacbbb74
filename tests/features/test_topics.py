import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array
from scipy.special import digamma
from sklearn.feature_extraction.text import TfidfTransformer
from support import blocks_of

from spamspark.features.counts import inverse_frequency, term_counts, tft_idf
from spamspark.features.topics import Topics, fit_topics
from spamspark.features.weights import Weights, fit_idf
from spamspark.settings.methods import TopicSettings

RANDOM = np.random.default_rng(0)
COUNTS = RANDOM.poisson(0.6, (12, 20)).astype(np.float32) * (np.arange(12) > 0)[:, None]
TOPICS = Topics(RANDOM.gamma(0.5, 4, (20, 3)) + 0.1, np.array([0.2, 0.3, 0.4]))


def test_counts_leave_out_unknown_and_stop_words():
    terms = pa.array([[9], [0, 2, 2, -1, 1], [], [1]])[1:]
    counts = term_counts(terms, np.array([True, False, True]))
    assert counts.toarray().tolist() == [[1, 0, 2], [0, 0, 0], [0, 0, 0]]


def test_fold_in_agrees_with_a_dense_calculation():
    beta = np.exp(digamma(TOPICS.weights) - digamma(TOPICS.weights.sum(axis=0)))
    gamma = np.ones((len(COUNTS), 3))
    for _ in range(2000):
        prior = np.exp(digamma(gamma) - digamma(gamma.sum(axis=1, keepdims=True)))
        gamma = TOPICS.alpha + prior * ((COUNTS / (prior @ beta.T)) @ beta)
    expected = gamma / gamma.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(TOPICS.theta(csr_array(COUNTS)), expected, atol=2e-3)


def test_tft_idf_agrees_with_the_formula():
    theta = RANDOM.dirichlet([1, 1, 1], len(COUNTS))
    idf = inverse_frequency((COUNTS > 0).sum(axis=0), len(COUNTS))
    frequency = COUNTS / np.maximum(COUNTS.sum(axis=1, keepdims=True), 1)
    expected = frequency * -np.log(theta @ TOPICS.phi.T) * idf
    found = tft_idf(csr_array(COUNTS), theta, TOPICS.phi, idf)
    np.testing.assert_allclose(found.toarray(), expected, rtol=1e-5)


def test_tf_idf_of_unit_length_is_scikit_learns(spark):
    idf = fit_idf(blocks_of(spark, COUNTS, 3), *COUNTS.shape)
    found = Weights(idf=idf, unit_length=True).weigh(csr_array(COUNTS))
    expected = TfidfTransformer().fit_transform(COUNTS)
    np.testing.assert_allclose(found.toarray(), expected.toarray(), rtol=1e-5)


def test_mllib_finds_planted_topics(spark):
    halves = (np.arange(10) // 5 == np.arange(200)[:, None] % 2).astype(float)
    counts = np.random.default_rng(1).poisson(4 * halves).astype(np.float32)
    settings = TopicSettings(count=2, iterations=8)
    topics = fit_topics(blocks_of(spark, counts, 2), *counts.shape, settings, seed=0)
    first = topics.theta(csr_array(counts))[:, 0]
    assert abs(first[::2].mean() - first[1::2].mean()) > 0.9


def test_one_topic_is_the_corpuss_own_word_frequencies(spark):
    topics = fit_topics(blocks_of(spark, COUNTS), *COUNTS.shape, TopicSettings(count=1), seed=0)
    smoothed = COUNTS.sum(axis=0) + 1
    np.testing.assert_allclose(topics.phi[:, 0], smoothed / smoothed.sum(), rtol=1e-6)
    assert (topics.theta(csr_array(COUNTS)) == 1).all()
