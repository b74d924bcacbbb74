import pytest
from support import CHECKOUT, write

from spamspark.cli.options import Common
from spamspark.config import combine, read_config
from spamspark.errors import UserError
from spamspark.settings import fields


def test_options_win_over_set_which_wins_over_files(tmp_path):
    text = (
        "\ufeffmax_fpr = 0.1\nseed = 1\n[linear]\nc = 2\nrounds = 9\n[spark]\nui.enabled = false\n"
    )
    common = Common([write(tmp_path / "a.toml", text)], ["seed=2", "linear.c=0.5", "max_fpr=0.2"])
    found = common.settings(max_fpr=0.3, method=None)
    assert (found.max_fpr, found.seed, found.linear.c, found.linear.rounds) == (0.3, 2, 0.5, 9)
    assert found.spark == {"spark.ui.enabled": "false"}


@pytest.mark.parametrize(
    ("assignment", "said"),
    [
        ("network.epoch=3", "Did you mean 'network.epochs'"),
        ("max_fpr=2", "'max_fpr' cannot be '2'"),
        ("linear.c=nan", "'linear.c' cannot be 'nan'"),
        ("als.rank=many", "'als.rank' cannot be 'many'"),
        ("method=liner", "Did you mean 'linear'"),
        ("seed", "key=value"),
    ],
)
def test_a_mistake_is_named(assignment, said):
    with pytest.raises(UserError, match=said):
        Common(set=[assignment]).settings()


@pytest.mark.parametrize(
    "path", sorted((CHECKOUT / "conf").rglob("*.toml")), ids=lambda path: path.name
)
def test_each_profile_is_valid_and_changes_something(path):
    assert combine(read_config(path)) != combine()


def test_every_setting_is_documented():
    page = (CHECKOUT / "docs" / "settings.md").read_text("utf-8")
    assert [name for name, _ in fields() if f"`{name}" not in page] == []
