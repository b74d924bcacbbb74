"""What the values of a label column mean."""

import re
import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

from spamspark.errors import UserError

SPAM_WORDS = frozenset(
    "spam spams junk phishing phish smishing vishing fraud fraudulent scam malicious".split()
)
HAM_WORDS = frozenset("ham hams legit legitimate normal safe benign genuine clean".split())
YES = frozenset("1 +1 true t yes y wahr vrai verdadero".split())
NO = frozenset("0 -1 false f no n falsch faux falso".split())
_NEGATED = re.compile(r"(?:not|non|no)[ _-]?([a-z]+)")


def plain(value: str) -> str:
    """A label without its case, its padding, or the `.0` that spreadsheets add."""
    bare = unicodedata.normalize("NFKC", value).strip().strip("'").rstrip(".").casefold()
    return re.sub(r"^([+-]?\d+)[.,]0+$", r"\1", bare)


def label_of_word(value: str) -> int | None:
    """The class that a word such as `Spam`, `not_spam` or `safe email` names."""
    word = re.sub(r"[ _-]e?-?mails?$", "", plain(value))
    negated = _NEGATED.fullmatch(word)
    if word in HAM_WORDS or (negated and negated[1] in SPAM_WORDS):
        return 0
    return 1 if word in SPAM_WORDS else None


def label_of(value: str, spam_labels: tuple[str, ...] = ()) -> int | None:
    """1 for spam, 0 for ham, and None for a value that says neither."""
    if spam_labels:
        return int(plain(value) in map(plain, spam_labels) or label_of_word(value) == 1)
    return 1 if plain(value) in YES else 0 if plain(value) in NO else label_of_word(value)


def read_labels(column: pa.ChunkedArray, spam_labels: tuple[str, ...], where: str) -> pa.Array:
    """Blank values become null. An unknown one is an error, since a guess could be backwards."""
    values = column.cast(pa.string())
    seen = [value for value in pc.unique(values).to_pylist() if value and value.strip()]
    seen = [value for value in seen if plain(value) not in ("nan", "null", "n/a", "na", "\\n")]
    labels = [label_of(value, spam_labels) for value in seen]
    if None in labels:
        listed = ", ".join(repr(value[:30]) for value in sorted(seen)[:12])
        raise UserError(
            f"Unknown label {seen[labels.index(None)][:30]!r} in {where}. Values seen: {listed}"
            f"{', ...' if len(seen) > 12 else ''}. Name each value that means spam with "
            "--spam-label VALUE; the others then count as ham."
        )
    return pa.array(labels, pa.int32()).take(pc.index_in(values, pa.array(seen, pa.string())))
