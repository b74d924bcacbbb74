import pytest
from support import CHECKOUT, write

from spamspark.cli.main import parse
from spamspark.cli.needs import extras_for
from spamspark.config import read_config
from spamspark.contestants import contestants
from spamspark.errors import UserError


def test_a_sweep_multiplies_only_the_methods_that_it_bears_on():
    given = {"compare.methods": "tfidf,tft-idf,tfidf-als", "sweep.topics.count": "1..2"}
    found = contestants([], [given, {"sweep": {"als.rounds": [1, 2]}}])
    assert list(found) == [
        "tfidf",
        "tft-idf topics.count=1",
        "tft-idf topics.count=2",
        "tfidf-als als.rounds=1",
        "tfidf-als als.rounds=2",
    ]
    assert found["tft-idf topics.count=2"].topics.count == 2


def test_a_settings_file_is_a_contestant_and_the_command_line_wins_over_it(tmp_path):
    mine = write(tmp_path / "mine.toml", 'method = "tfidf"\nseed = 1\nals.rank = 7')
    found = contestants([{"als.rank": 9}], [{"compare.methods": f"linear,{mine}", "seed": 2}])
    assert [(n, s.method, s.als.rank, s.seed) for n, s in found.items()] == [
        ("linear", "linear", 9, 2),
        ("mine", "tfidf", 7, 2),
    ]


def test_the_classical_preset_is_every_representation_under_every_classifier():
    preset = read_config(CHECKOUT / "conf/papers/deepspamnet-classical.toml")
    assert len(contestants([preset], [])) == 6 * 9


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--methods linear,tfdif", "Did you mean 'tfidf'"),
        ("--methods linear --sweep als.rank=1,2", "changes none of the methods"),
        ("--methods tfidf-als --sweep als.rnak=1", "Did you mean 'als.rank'"),
        ("--methods tfidf-als --sweep als.rounds=1..3", "'als.rounds' cannot be '3'"),
        ("--sweep seed=0..999999999999", "1 to 1,000 values"),
        ("--sweep seed=5..1", "1 to 1,000 values"),
        ("--sweep seed", "--sweep takes key=value"),
        ("--split column", "name the column"),
        ("--methods gone.toml", "gone.toml"),
    ],
)
def test_a_mistake_is_named_before_spark_starts(arguments, cause):
    with pytest.raises(UserError, match=cause):
        parse(["compare", "in", "--output", "out", *arguments.split()])


@pytest.mark.parametrize(
    ("arguments", "extras"),
    [
        ("--methods linear,classical", []),
        ("--methods classical --set cleaning.stemming=true", ["nlp"]),
        ("--methods linear,tft-idf", ["nlp"]),
        ("--methods tfidf,topic-lstm", ["deep"]),
    ],
)
def test_only_what_the_methods_need_is_installed(arguments, extras):
    assert (
        extras_for(parse(["compare", "in", "--output", "o", *arguments.split()]).trains) == extras
    )
