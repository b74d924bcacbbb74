import json
import os
import sys

import pyarrow.parquet as pq
import pytest
from sklearn.metrics import confusion_matrix, roc_auc_score
from support import SAMPLE, SPAMSPARK, SUBMIT, run, sample, write

import spamspark


def as_json(*command, **options):
    done = run(*command, "--json", **options)
    assert done.returncode == 0, done.stderr
    assert not any(noise in done.stderr for noise in ("WARN", "INFO", "Warning", "Traceback"))
    return json.loads(done.stdout)


def test_train_score_evaluate_and_predict_agree(tmp_path):
    """From another folder, through both launchers, with relative paths that hold spaces."""
    texts, labels = sample()
    lines = (json.dumps({"id": n, "text": texts[n], "label": labels[n]}) + "\n" for n in range(100))
    write(tmp_path / "some rows.jsonl", "".join(lines))
    here, model = {"cwd": tmp_path}, ["--model", "a model"]
    assert (
        as_json(SUBMIT, "--master", "local[2]", "train", "some rows.jsonl", *model, **here)[
            "messages"
        ]
        == 100
    )
    scored = as_json(
        SPAMSPARK, "score", SAMPLE, *model, "--output", "out", "--keep", "text", **here
    )
    judged = as_json(SUBMIT, "evaluate", SAMPLE, *model, **here)
    rows = {row["text"]: row for row in pq.read_table(tmp_path / "out").to_pylist()}
    scores = [rows[text]["score"] for text in texts]
    assert scored["messages"] == judged["messages"] == len(texts)
    assert scored["verdicts"]["spam"] == judged["at_threshold"]["tp"] + judged["at_threshold"]["fp"]
    confusion = confusion_matrix(labels, [score >= 0.5 for score in scores]).ravel().tolist()
    assert [judged[name] for name in ("tn", "fp", "fn", "tp")] == confusion
    assert judged["auc"] == pytest.approx(roc_auc_score(labels, scores), abs=1e-4)
    for launcher in (SPAMSPARK, SUBMIT):
        one = as_json(launcher, "predict", *model, texts[200], **here)
        assert (one["score"], one["verdict"]) == (
            pytest.approx(scores[200], abs=1e-9),
            rows[texts[200]]["verdict"],
        )


def test_predict_needs_neither_java_nor_pyspark(model):
    code = "import sys; sys.modules['pyspark'] = None; from spamspark.cli.main import main; main()"
    variables = os.environ | {"JAVA_HOME": "/nowhere"}
    found = as_json(
        sys.executable,
        "-c",
        code,
        "predict",
        "--model",
        model,
        "win a free cash prize",
        env=variables,
    )
    assert found["verdict"] == "spam"
    assert any(reason.startswith("word prize +") for reason in found["reasons"])


def test_predict_reads_a_file_or_asks(model, tmp_path):
    mail = write(
        tmp_path / "a.eml", "From: a@example.org\nContent-Transfer-Encoding: base64\n\nZnJlZSBjYXNo"
    )
    expected = spamspark.load(model).predict("free cash")[0]["score"]
    assert as_json(SPAMSPARK, "predict", "--model", model, "--file", mail)[
        "score"
    ] == pytest.approx(expected)
    assert as_json(SPAMSPARK, "predict", "--model", model, "--file", SAMPLE)["messages"] == 240
    typed = run(
        SPAMSPARK,
        "predict",
        "--model",
        model,
        stdin="claim your free prize now\n\nsee you at lunch\n",
    )
    assert [line.split()[0] for line in typed.stdout.splitlines()] == ["spam", "ham"]


@pytest.mark.parametrize(
    ("launcher", "content", "arguments", "cause"),
    [
        (SUBMIT, None, [], "data.csv does not exist"),
        (SPAMSPARK, "foo,bar\n1,2\n3,4\n", [], "no text column"),
        (SUBMIT, "label,text\nspam,a\nmaybe,b\n", [], "Unknown label 'maybe'"),
        (SPAMSPARK, "label,text\nspam,a\nspam,b\n", [], "one class only"),
        (SUBMIT, "", ["--set", "linear.cc=1"], "Did you mean 'linear.c'"),
        (SPAMSPARK, "", ["--max-fpr", "lots"], "--max-fpr"),
        (SPAMSPARK, "", ["--config", "gone.toml"], "gone.toml"),
    ],
)
def test_a_mistake_exits_with_2_names_its_cause_and_writes_nothing(
    tmp_path, launcher, content, arguments, cause
):
    if content is not None:
        write(tmp_path / "data.csv", content)
    before = os.listdir(tmp_path)
    done = run(launcher, "train", "data.csv", "--model", "new/model", *arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr
    assert os.listdir(tmp_path) == before


def test_help_and_settings_describe_what_there_is():
    assert all(
        name in run(SUBMIT, "--help").stdout for name in ("demo", "pipeline", "score", "predict")
    )
    assert "--spam-label" in run(SPAMSPARK, "train", "--help").stdout
    assert "linear.c = 0.5" in run(SPAMSPARK, "settings", "--set", "linear.c=0.5").stdout
