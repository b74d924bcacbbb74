"""`ensemble`: `linear`, with second opinions on the messages that it is unsure of."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from spamspark.features.sentences import Encoder, opening_of
from spamspark.methods import linear
from spamspark.training.blend import MEMBERS, Blend
from spamspark.training.deciders import Floats, Quadratic

if TYPE_CHECKING:
    from spamspark.scoring.attribution import Shares
    from spamspark.settings import Settings
    from spamspark.training.corpus import Corpus, Fitted


@dataclass(frozen=True)
class Meaning:
    encoder: Encoder
    decider: Quadratic


@dataclass(frozen=True)
class Model:
    whole: linear.Model
    opening: linear.Model
    meaning: Meaning | None
    blend: Blend

    def _reconsidered(self, batch: pa.Table, margins: Floats) -> Floats:
        if not (unsure := self.blend.is_unsure(margins)).any():
            return margins
        rows = batch.select(["text"]).filter(unsure)
        members = [margins[unsure], self.opening.margins(opening_of(rows))]
        if meaning := self.meaning:
            members.append(meaning.decider.margins(meaning.encoder.vectors(rows["text"])))
        blended = margins.copy()
        blended[unsure] = self.blend.margins(members)
        return blended

    def margins(self, batch: pa.Table) -> Floats:
        return self._reconsidered(batch, self.whole.margins(batch))

    def explained(self, batch: pa.Table, most: int) -> "tuple[Floats, Shares]":
        """The shares that words have through `whole`, at its weight in the blend."""
        margins, shares = self.whole.explained(batch, most)
        weights = np.where(self.blend.is_unsure(margins), self.blend.line.weights[0], 1)
        shares = shares._replace(weights=shares.weights * weights[shares.rows])
        return self._reconsidered(batch, margins), shares


def fit(corpus: "Corpus", settings: "Settings") -> "Fitted":
    from spamspark.training.corpus import Fitted
    from spamspark.training.stacking import fit_stack

    encoder = Encoder.of(chosen := settings.ensemble)
    whole, opening, decider, blend, held_out = fit_stack(corpus, settings, encoder)
    meaning = Meaning(encoder, decider) if encoder and decider else None
    model = Model(linear.Model(whole.final), linear.Model(opening.final), meaning, blend)
    counts = whole.held_out.ham + whole.held_out.spam
    details = {
        "encoder": meaning and ("a folder's" if chosen.encoder_dir else chosen.encoder),
        "weights": dict(zip(MEMBERS, blend.line.weights.tolist(), strict=False)),
        "unsure_share": float(counts[blend.is_unsure(whole.held_out.values)].sum() / counts.sum()),
    }
    return Fitted(model, held_out, details)
