import re

import pytest
from support import CHECKOUT, labelled

from spamspark.cli.command import SparkCommand
from spamspark.cli.main import parse
from spamspark.ingest.mail_features import NOTED, WORDY

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def test_the_python_examples_run(spark, model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "spamspark-demo").symlink_to(model)
    names = {"labelled": labelled(spark)}
    for page in PAGES:
        for example in blocks(page, "python"):
            exec(example, names)
    assert re.findall(r"^\w+", capsys.readouterr().out, re.MULTILINE)[:2] == ["spam", "ham"]
    assert names["scored"].count() == names["rescored"].count() == names["factors"].count() == 240


def test_the_readmes_jobs_are_valid():
    lines = re.findall(r"^\./submit\.sh ([^#\n]*)", "".join(blocks(PAGES[0], "sh")), re.MULTILINE)
    jobs = [parse(line.split()) for line in lines if not line.startswith("predict")]
    assert len(jobs) > 4
    assert all(isinstance(job, SparkCommand) for job in jobs)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_pages_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = (page.parent / path if path else page).read_text("utf-8", "replace")
        headings = re.findall(r"^#+ (.*)", target.lower(), re.MULTILINE)
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings
        ]


def test_every_header_that_is_a_feature_is_listed():
    page = (CHECKOUT / "docs" / "methods" / "linear.md").read_text("utf-8").lower()
    assert [name for name in WORDY | NOTED if f"`{name.decode()}`" not in page] == []
