import datetime

import pytest

from spamspark.errors import UserError
from spamspark.evaluation.protocols import trials
from spamspark.settings.jobs import CompareSettings


def split(spark, keys, groups=range(200), **settings):
    rows = list(zip(range(200), groups, keys, strict=True))
    frame = spark.createDataFrame(rows, ["n", "group", "key"]).coalesce(2)
    return {
        trial.name: [{row.n for row in part.collect()} for part in trial[1:]]
        for trial in trials(frame, CompareSettings(**settings), seed=0)
    }


def test_random_folds_test_each_message_once_and_keep_copies_together(spark):
    found = split(spark, range(200), [n % 100 for n in range(200)], folds=3)
    assert sorted(n for _, test in found.values() for n in test) == list(range(200))
    for training, test in found.values():
        assert training | test == set(range(200))
        assert not {n % 100 for n in training} & {n % 100 for n in test}


def test_a_share_is_held_out(spark):
    ((training, test),) = split(spark, range(200), test_share=0.33).values()
    assert (len(test), len(training) + len(test)) == (pytest.approx(66, abs=15), 200)


@pytest.mark.parametrize(
    "moment",
    [
        int,
        lambda n: datetime.date(2020, 1, 1) + datetime.timedelta(n),
        lambda n: f"{1800 + n}-05-01",
    ],
)
def test_a_split_by_time_learns_from_the_past_and_tests_no_copy_of_it(spark, moment):
    found = split(spark, map(moment, range(200)), [*range(199), 0], split="time", folds=3)
    assert [(max(past), min(later)) for past, later in found.values()] == [
        (49, 50),
        (99, 100),
        (149, 150),
    ]
    assert found["2"] == [set(range(150)), set(range(150, 199))]


def test_a_columns_values_are_folds_or_name_the_test_or_stay_together(spark):
    thirds = [n % 3 for n in range(200)]
    assert split(spark, thirds, column="c")["2"][1] == set(range(2, 200, 3))
    assert split(spark, thirds, column="c", test_values=("0", "1"))["test"][0] == set(
        range(2, 200, 3)
    )
    assert list(split(spark, ["train", "Test"] * 100, column="c")) == ["Test"]
    ((training, test),) = split(spark, [f"s{n % 40}" for n in range(200)], column="c").values()
    assert test
    assert not {n % 40 for n in training} & {n % 40 for n in test}


@pytest.mark.parametrize(
    ("keys", "settings", "cause"),
    [
        (["2020-01-01", "soon"] * 100, {"split": "time"}, "100 have none in 'date'"),
        (["a"] * 200, {"column": "c"}, "one value"),
    ],
)
def test_a_split_that_cannot_be_made_is_named(spark, keys, settings, cause):
    with pytest.raises(UserError, match=cause):
        split(spark, keys, **settings)
