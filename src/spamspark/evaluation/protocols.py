"""How `compare` divides messages into those to train on and those to test on."""

import itertools
from typing import NamedTuple

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spamspark.errors import UserError
from spamspark.evaluation.splits import fold_of
from spamspark.settings.jobs import CompareSettings

KEY = "key"  # the column of times or values
SHARE_STEPS = 10_000
MOST_NAMED_FOLDS = 10


class Trial(NamedTuple):
    name: str
    training: DataFrame
    test: DataFrame


def _held_out(frame: DataFrame, tests: dict[str, Column]) -> list[Trial]:
    return [Trial(name, frame.where(~test), frame.where(test)) for name, test in tests.items()]


def _at_random(frame: DataFrame, settings: CompareSettings, seed: int, by: str) -> list[Trial]:
    if settings.folds:
        fold = fold_of(settings.folds, seed, "test", by)
        return _held_out(frame, {str(n): fold == n for n in range(settings.folds)})
    step = fold_of(SHARE_STEPS, seed, "test", by)
    return _held_out(frame, {"test": step < settings.test_share * SHARE_STEPS})


def _by_time(frame: DataFrame, settings: CompareSettings) -> list[Trial]:
    """Train on the past alone. A copy of a message from the past is not tested on."""
    text = f"cast({KEY} as string)"
    moment = f"coalesce(try_cast({text} as double), cast(try_cast({text} as timestamp) as double))"
    frame = frame.withColumn(KEY, F.expr(moment))
    if undated := frame.where(F.col(KEY).isNull()).count():
        raise UserError(
            f"A split by time needs a time for every message, but {undated:,} have none in "
            f"'{settings.column or 'date'}'. Times are numbers, typed dates or ISO 8601 text."
        )
    spans = (settings.folds or 0) + 1
    shares = [n / spans for n in range(1, spans)] or [1 - settings.test_share]
    cuts = [*frame.approxQuantile(KEY, shares, 1 / SHARE_STEPS), float("inf")]
    trials = []
    for number, (start, end) in enumerate(itertools.pairwise(cuts)):
        past = frame.where(F.col(KEY) <= start)
        later = frame.where((F.col(KEY) > start) & (F.col(KEY) <= end))
        trials.append(Trial(str(number), past, later.join(past.select("group"), "group", "anti")))
    return trials


def _by_column(frame: DataFrame, settings: CompareSettings, seed: int) -> list[Trial]:
    value = F.coalesce(F.col(KEY).cast("string"), F.lit(""))
    if settings.test_values:
        return _held_out(frame, {"test": value.isin(*settings.test_values)})
    most = settings.folds or MOST_NAMED_FOLDS
    values = sorted(row[0] for row in frame.select(value).distinct().limit(most + 1).collect())
    if len(values) > most:
        return _at_random(frame, settings, seed, KEY)
    if len(values) < 2:
        raise UserError(f"The column '{settings.column}' has one value, so it splits nothing.")
    tested = [name for name in values if name.lower() == "test"] or values
    return _held_out(frame, {name: value == name for name in tested})


def trials(frame: DataFrame, settings: CompareSettings, seed: int) -> list[Trial]:
    """`frame` has `group`, and `key` unless the split is random."""
    if settings.split == "time":
        return _by_time(frame, settings)
    if settings.column:
        return _by_column(frame, settings, seed)
    return _at_random(frame, settings, seed, "group")
