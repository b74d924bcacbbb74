"""`joint-lstm`: one LSTM for two sources, with an output for the label of each."""

import functools
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spamspark.errors import UserError
from spamspark.evaluation.calibration import UNCHANGED, sigmoid_of
from spamspark.methods import sequence
from spamspark.networks.architectures import Shape, sequence_network

if TYPE_CHECKING:
    from spamspark.settings import Settings
    from spamspark.training.corpus import Corpus, Fitted

NEITHER, BOTH = "neither", "both"


@dataclass(frozen=True)
class Model:
    network: sequence.Model
    names: pa.Array  # of the two sources
    lines: NDArray[np.float64]  # the slopes, then the intercepts, that calibrate the two outputs
    threshold: float  # of each probability, for `class`

    def _log_odds(self, batch: pa.Table) -> NDArray[np.float64]:
        return self.network.logits(batch) * self.lines[0] + self.lines[1]

    def margins(self, batch: pa.Table) -> NDArray[np.float64]:
        return self._log_odds(batch).max(axis=1)

    def outputs(self, batch: pa.Table) -> tuple[NDArray[np.float64], dict[str, pa.Array]]:
        log_odds, names = self._log_odds(batch), self.names.to_pylist()
        chances = UNCHANGED.scores(log_odds)
        columns = {
            f"score_{name}": pa.array(own) for name, own in zip(names, chances.T, strict=True)
        }
        classes = pa.array([NEITHER, *names, BOTH]).take((chances >= self.threshold) @ [1, 2])
        return log_odds.max(axis=1), columns | {"class": classes}


@dataclass(frozen=True)
class _Output:
    network: sequence.Model
    number: int

    def margins(self, batch: pa.Table) -> NDArray[np.float64]:
        return self.network.logits(batch)[:, self.number]


def fit(corpus: "Corpus", settings: "Settings") -> "Fitted":
    from spamspark.training.corpus import Fitted
    from spamspark.training.joint import JointLabels, fit_shared_pairs
    from spamspark.training.networks import fit_network, split_for_network
    from spamspark.training.words import embedding_start, vocabulary_of

    names = list(corpus.origins)
    if len({name.lower() for name in names} - {"", NEITHER, BOTH}) != 2 or len(names) != 2:
        raise UserError(
            "joint-lstm needs two sources, named as in `spam=PATH fraud=PATH`, but got "
            f"{', '.join(filter(None, names)) or 'none'}. '{NEITHER}' and '{BOTH}' are taken."
        )
    for name in names:
        corpus.of_origin(name).check(f" in the source '{name}'")
    training, validation = split_for_network(corpus, settings)
    if not all(counts.any(axis=0).all() for counts in validation.origins.values()):
        raise UserError("Too few distinct messages: no fold has spam and ham from both sources.")
    vocabulary, words = vocabulary_of(training, settings), embedding_start(training, settings)
    pairs = fit_shared_pairs(training, vocabulary)
    if settings.joint.shared_only and not len(pairs.pairs):
        raise UserError("The two sources share no word pairs, so the joint set is empty.")
    sizes = {name: training.of_origin(name).messages for name in names}
    true_labels = JointLabels(sizes, settings.joint, vocabulary)
    labels = replace(true_labels, pairs=pairs), true_labels
    encoder = sequence.Encoder(vocabulary, settings.network.max_words)
    build = functools.partial(sequence_network, Shape(cell="lstm"), words, settings.network, 2)
    weights, details = fit_network(build, encoder, training, validation, settings, labels)
    network = sequence.Model.of(encoder, weights, settings.network)
    # Each output's sigmoid comes from the true labels of its own source.
    own = (validation.of_origin(name).margins(_Output(network, n)) for n, name in enumerate(names))
    lines = np.array([sigmoid_of(counts)[:2] for counts in own]).T
    model = Model(network, pa.array(names), lines, settings.joint.threshold)
    details |= {"sources": names, "shared_pairs": len(pairs.pairs)}
    return Fitted(model, validation.margins(model), details, UNCHANGED)
