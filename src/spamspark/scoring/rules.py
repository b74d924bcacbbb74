"""The detectors that decide a verdict together with the model. None is on by default."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from spamspark.scoring.allow_list import AllowList
from spamspark.scoring.blocklist import Blocklist
from spamspark.scoring.reasons import Reasons, as_column
from spamspark.scoring.token_rule import TokenRule
from spamspark.settings.jobs import RuleSettings

MODEL, TOGETHER = "model", "together"
Marks = Mapping[str, NDArray[np.bool_]]  # for each detector, the messages that it hit


class Detector(Protocol):
    NAME: ClassVar[str]
    COLUMNS: ClassVar[tuple[str, ...]]
    VERDICT: ClassVar[str]

    def hits(self, batch: pa.Table) -> Reasons: ...


@dataclass(frozen=True)
class Rules:
    detectors: tuple[Detector, ...] = ()  # a later one overrules an earlier

    @classmethod
    def of(cls, settings: RuleSettings) -> "Rules":
        found: list[Detector] = []
        if settings.blocklists:
            found.append(Blocklist.of(settings.blocklists))
        if settings.tokens:
            found.append(TokenRule.of(settings.tokens, settings))
        if settings.allow_lists:
            found.append(AllowList.of(settings.allow_lists, settings.trusted_servers))
        return cls(tuple(found))

    @property
    def names(self) -> list[str]:
        return [detector.NAME for detector in self.detectors]

    def columns(self, *others: str) -> list[str]:
        """The columns that the detectors read, after `others`."""
        own = (column for detector in self.detectors for column in detector.COLUMNS)
        return list(dict.fromkeys([*others, *own]))

    def apply(self, batch: pa.Table, scores: pa.Table) -> tuple[pa.Table, Marks]:
        """Overrule verdicts, and put the hits first among the reasons. Scores stay the model's."""
        verdicts = scores["verdict"]
        marks, parts = {MODEL: pc.equal(verdicts, "spam").to_numpy()}, []
        if not self.detectors:
            return scores, marks
        for detector in self.detectors:
            parts.append(detector.hits(batch))
            marks[detector.NAME] = parts[-1].marks(len(batch))
            verdicts = pc.if_else(marks[detector.NAME], detector.VERDICT, verdicts)
        own = scores["reasons"].combine_chunks()
        parts.append(Reasons(own.value_parent_indices().to_numpy(), own.flatten()))
        for name, column in (("verdict", verdicts), ("reasons", as_column(parts, len(batch)))):
            scores = scores.set_column(scores.column_names.index(name), name, column)
        return scores, marks


NO_RULES = Rules()


def _flagged(marks: Marks, without: str = "") -> NDArray[np.bool_]:
    flagged = np.zeros_like(marks[MODEL])
    for name, hit in marks.items():
        if name != without:
            flagged = flagged & ~hit if name == AllowList.NAME else flagged | hit
    return flagged


def count_effects(marks: Marks, labels: NDArray[np.int32]) -> Counter[Any]:
    """One batch's part of what `effects` needs."""
    found = {(TOGETHER, "hits"): _flagged(marks)}
    for name, hit in marks.items():
        found |= {(name, "hits"): hit, (name, "without"): _flagged(marks, name)}
    counts = {key: np.bincount(labels[rows], minlength=2).tolist() for key, rows in found.items()}
    return Counter({(*key, n): pair[n] for key, pair in counts.items() for n in (0, 1)})


def effects(counts: Counter[Any], rules: Rules) -> dict[str, dict[str, int]]:
    """For each detector, its hits, and how it changed the verdicts that the others would give."""
    found = {}
    for name in (MODEL, *rules.names, TOGETHER):
        ham, spam = (counts[TOGETHER, "hits", n] - counts[name, "without", n] for n in (0, 1))
        found[name] = {
            "spam_hits": counts[name, "hits", 1],
            "ham_hits": counts[name, "hits", 0],
            "added_tp": spam,
            "added_fp": ham,
        }
    return found
