"""The token database's rule: a message with too large a share of spam words is spam."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from spamspark.cluster.place import Place
from spamspark.errors import UserError
from spamspark.scoring.reasons import Reasons
from spamspark.settings.jobs import RuleSettings
from spamspark.storage.publish import published, summary_of
from spamspark.text.tokens import words_of
from spamspark.text.word_index import WordIndex

FEWEST_SPAM = 3
FEWEST_WORDS = 5  # or a reply of one word could be all spam


def _spam_words(folder: Place, totals: dict[str, Any], odds: float) -> pa.ChunkedArray:
    ratio = odds * totals["spam"] / totals["ham"]
    is_spam = (pc.field("spam") >= FEWEST_SPAM) & (pc.field("spam") >= pc.field("ham") * ratio)
    files = (folder / child.name for child in folder.children() if child.name.endswith(".parquet"))
    tables = (pq.ParquetFile(pa.BufferReader(file.read())).read() for file in files)
    return pa.concat_tables(table.filter(is_spam) for table in tables)["word"]


@dataclass(frozen=True)
class TokenRule:
    NAME: ClassVar = "tokens"
    COLUMNS: ClassVar[tuple[str, ...]] = ("text",)
    VERDICT: ClassVar = "spam"

    index: WordIndex  # 1 for a spam word
    share: float

    @classmethod
    def of(cls, path: str, settings: RuleSettings) -> "TokenRule":
        folder = published(path)
        if not (totals := summary_of(folder).get("database")):
            raise UserError(f"{path} is not a token database. `spamspark tokens` makes one.")
        if not totals["ham"] or not totals["spam"]:
            raise UserError(
                f"The token database {path} needs both spam and ham to tell their words apart."
            )
        words = _spam_words(folder, totals, settings.token_odds)
        return cls(WordIndex.of(words, np.ones(len(words), np.int32), 0), settings.token_share)

    def hits(self, batch: pa.Table) -> Reasons:
        words, rows = words_of(batch["text"])
        total = np.bincount(rows, minlength=len(batch))
        spam = np.bincount(rows, self.index.find(words), len(batch)).astype(np.int64)
        hit = np.flatnonzero((total >= FEWEST_WORDS) & (spam / total.clip(1) > self.share))
        said = [f"{self.NAME} {spam[row]} of {total[row]} words are spam words" for row in hit]
        return Reasons(hit, pa.array(said, pa.string()))
