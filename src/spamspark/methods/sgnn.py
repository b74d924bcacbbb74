"""`sgnn`: graph convolutions over words, topics and messages."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_array

from spamspark.features.counts import term_counts
from spamspark.features.graph import Attachment
from spamspark.features.sequences import padded_bag
from spamspark.networks.export import dense_layers
from spamspark.networks.forward import Dense, logits
from spamspark.networks.graph import GraphReader, graph_network
from spamspark.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from spamspark.settings import Settings
    from spamspark.training.corpus import Corpus, Fitted


@dataclass(frozen=True)
class Encoder:
    vocabulary: Vocabulary
    attachment: Attachment
    max_words: int

    def counts(self, batch: pa.Table) -> csr_array:
        terms = self.vocabulary.encode(batch["text"])
        return term_counts(terms, self.vocabulary.topical, self.max_words)

    def __call__(self, batch: pa.Table) -> dict[str, NDArray[Any]]:
        words, topics, loop = self.attachment.normalised(self.counts(batch))
        return padded_bag(words, self.max_words) | {"topics": topics, "loop": loop}


@dataclass(frozen=True)
class Model:
    encoder: Encoder
    reader: GraphReader
    head: tuple[Dense, ...]
    word_word: pa.Table  # these two are for the user to inspect: the reader has their effect
    topic_word: pa.Table

    def margins(self, batch: pa.Table) -> NDArray[np.float64]:
        edges = self.encoder.attachment.normalised(self.encoder.counts(batch))
        return logits(self.reader.read(*edges), self.head)[:, 0]


def fit(corpus: "Corpus", settings: "Settings") -> "Fitted":
    from spamspark.training.corpus import Fitted
    from spamspark.training.graph import fit_graph
    from spamspark.training.graph_export import write_message_edges
    from spamspark.training.networks import fit_network, split_for_network
    from spamspark.training.words import embedding_start, vocabulary_of

    training, validation = split_for_network(corpus, settings)
    graph, words = fit_graph(training, settings), embedding_start(training, settings)
    encoder = Encoder(
        vocabulary_of(training, settings), graph.attachment, settings.network.max_words
    )
    if settings.graph.edges_dir:
        write_message_edges(training.frame, encoder, settings.graph.edges_dir)
    build = functools.partial(graph_network, graph.adjacency, words, settings.network)
    weights, details = fit_network(build, encoder, training, validation, settings)
    reader = GraphReader.of(graph.adjacency, weights)
    model = Model(encoder, reader, dense_layers(weights), graph.word_word, graph.topic_word)
    edges = {"word_word": len(graph.word_word), "topic_word": len(graph.topic_word)}
    return Fitted(
        model, validation.margins(model), {"terms": words.terms, "edges": edges} | details
    )
