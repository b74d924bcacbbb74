"""Each report is opened in Chromium. SPAMSPARK_SCREENSHOTS names a folder to keep pictures in."""

import os
import shutil
import tarfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import CHECKOUT, call, sample, write

from spamspark.errors import UserError
from spamspark.ingest import arrivals

NASTY = (
    "=HYPERLINK(1) $x^2$ <script>document.title='ran'</script><img src=//127.0.0.1:9/x> "
    "<a href='http://a.example'>claim your free prize now</a> {{ 7*7 }} \u202e 免费"
)
OFFLINE = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]


@pytest.fixture(scope="module")
def opened():
    """A function that checks that a report is inert, and gives its text and its charts' titles."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("install Chromium to open the reports")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)

        def read(path):
            page, events = browser.new_page(viewport={"width": 1280, "height": 900}), []
            for event in ("console", "pageerror", "dialog"):
                page.on(event, lambda found: events.append(found))
            page.on("request", lambda own: events.append(own.url))
            page.goto(path.as_uri())
            assert [own for own in events if not str(own).startswith("data:")] == [path.as_uri()]
            assert page.locator("a, script, form, iframe, object, [onerror]").count() == 0
            assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
            assert page.evaluate("document.documentElement.scrollWidth") <= 1280
            if folder := os.environ.get("SPAMSPARK_SCREENSHOTS"):
                page.screenshot(path=f"{folder}/{page.title().split()[1]}.png", full_page=True)
            return page.inner_text("body"), page.evaluate(
                "[...document.images].map(own => own.alt)"
            )

        yield read


@pytest.fixture
def messages(tmp_path):
    """The sample, and a hostile text three times, once labelled ham."""
    texts, labels = (
        own + more for own, more in zip(sample(), ([NASTY] * 3, [0, 1, 1]), strict=True)
    )
    numbers = range(len(texts))
    columns = {
        "id": [f"<b>{n}</b>" for n in numbers],
        "text": texts,
        "label": labels,
        "sender": ["<i>eve</i>@example.org" if label else None for label in labels],
        "ip": ["192.0.2.7" if n % 2 else "10.0.0.1" for n in numbers],
        "date": pa.array(
            [1_800_000_000 + 3000 * n if n else 0 for n in numbers], pa.timestamp("s")
        ),
    }
    (tmp_path / "in").mkdir()
    pq.write_table(pa.table(columns), tmp_path / "in" / "messages.parquet")
    return tmp_path / "in"


def test_evaluate(spark, model, messages, opened, tmp_path):
    summary = call(spark, "evaluate", messages, "--model", model, "--report", tmp_path / "a.html")
    text, charts = opened(tmp_path / "a.html")
    assert charts == ["ROC", "Precision against recall", "The threshold's trade-off", "Calibration"]
    assert f"Labelled ham\t{summary['tn']}\t" in text
    assert f"<b>240</b>\t{NASTY[:-5]}" in text
    assert "word free +" in text


def test_evaluate_with_a_network_and_a_rule(spark, messages, opened, tmp_path):
    with tarfile.open(CHECKOUT / "tests" / "stored" / "topic-lstm-format-2.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    options = "--model", tmp_path / "model", "--blocklist", write(tmp_path / "list", "192.0.2.7")
    summary = call(spark, "evaluate", messages, *options, "--report", tmp_path / "a.html")
    text, charts = opened(tmp_path / "a.html")
    assert "Training curves" in charts
    assert "Topics" in text
    assert "\t".join(map(str, ["blocklist", *summary["detectors"]["blocklist"].values()])) in text


def test_compare(spark, messages, opened, tmp_path):
    call(spark, "compare", messages, "--output", tmp_path / "out", "--sweep", "linear.c=0.01,3")
    text, charts = opened(tmp_path / "out" / "_report.html")
    assert {"Errors against scoring speed", "Sweep of linear.c"} <= set(charts)
    assert all(row["name"] in text for row in pq.read_table(tmp_path / "out").to_pylist())


def test_explore(spark, messages, opened, tmp_path):
    summary = call(spark, "explore", messages, "--output", tmp_path / "out")
    assert [summary[name] for name in ("duplicates", "campaigns", "conflicts")] == [2, 1, 1]
    rows = pq.read_table(tmp_path / "out").to_pylist()
    assert len(rows) == summary["spam"] + summary["ham"] == 243
    assert sorted(row["id"] for row in rows if row["conflict"]) == [
        f"<b>{n}</b>" for n in (240, 241, 242)
    ]
    text, charts = opened(tmp_path / "out" / "_report.html")
    assert {
        "Class balance",
        "Lengths",
        "Messages over time",
        "Words of spam",
        "Words of ham",
    } <= set(charts)
    assert f"3\t1\t2\t1\t<b>240</b>\t{NASTY[:100]}" in text
    assert "far-off dates: 1." in text


def test_score(spark, model, messages, opened, tmp_path):
    options = (
        "--model",
        model,
        "--output",
        tmp_path / "out",
        "--campaigns",
        "--keep",
        "text",
        "--report",
    )
    with pytest.raises(UserError, match="needs a name such as"):
        call(spark, "score", messages, *options, tmp_path / "out" / "report.html")
    summary = call(spark, "score", messages, *options, tmp_path / "out" / "_report.html")
    rows = pq.read_table(tmp_path / "out").to_pylist()
    (campaign,) = {row["campaign_id"] for row in rows if row["text"] == NASTY}
    assert len({row["campaign_id"] for row in rows}) == len(rows) - 2
    text, charts = opened(tmp_path / "out" / "_report.html")
    assert charts == ["Messages over time", "Spam rate over time", "Scores"]
    assert f"{campaign[:8]}\t3\t3\t{NASTY[:100]}" in text
    assert f"<i>eve</i>@example.org\t{summary['verdicts']['spam'] - 1}\t" in text
    assert "192.0.2.7" in text
    assert "10.0.0.1" not in text


def test_watch(spark, model, messages, opened, tmp_path, monkeypatch):
    monkeypatch.setattr(arrivals, "SETTLE_SECONDS", 0)
    call(spark, "watch", messages, "--model", model, "--output", tmp_path / "out", "--once")
    text, charts = opened(page := tmp_path / "out" / "_report.html")
    assert "Messages\n243" in text
    assert "Spam rate over time" in charts
    assert '<meta http-equiv="refresh" content="30">' in page.read_text("utf-8")


def test_a_report_never_replaces_a_file_of_another_kind(spark, model, messages):
    with pytest.raises(UserError, match=r"end in \.html"):
        call(
            spark, "evaluate", messages, "--model", model, "--report", messages / "messages.parquet"
        )
