import json
import os
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet as pq
import pytest
from support import CHECKOUT, SAMPLE, run, write

import spamspark

AIRFLOW = CHECKOUT / ".venv" / "airflow" / "bin" / "airflow"


@pytest.mark.timeout(600)
@pytest.mark.skipif(not AIRFLOW.exists(), reason="run tools/install.sh airflow")
def test_the_weekly_dag_promotes_and_each_night_leaves_one_whole_result(tmp_path):
    data = tmp_path / "our data; $HOME"
    lines = SAMPLE.read_text("utf-8").splitlines(True)
    write(data / "mail" / "2026-03-01" / "a.tsv", "".join(lines[:101]))
    write(data / "mail" / "2026-02-01" / "a.tsv", "".join(lines[:51]))
    settings = {name: str(data / name) for name in ("registry", "scores", "candidates")}
    settings |= {
        "messages": f"{data}/mail/{{day}}",
        "labelled": str(SAMPLE),
        "held_out": str(SAMPLE),
    }

    def airflow(home, *words, fails=False, **changes):
        variables = {
            "AIRFLOW_HOME": str(tmp_path / home),
            "AIRFLOW__CORE__DAGS_FOLDER": str(CHECKOUT / "jobs"),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
            "AIRFLOW_VAR_SPAMSPARK": json.dumps(
                settings
                | changes
                | {"spark_options": ["--master", "local[2]", "--name", "{{ a.b }}"]}
            ),
            "SCARF_ANALYTICS": "false",
            "PYTHONPATH": "",
        }
        done = run(AIRFLOW, *words, env=os.environ | variables)
        assert bool(done.returncode) == fails, (done.stdout + done.stderr)[-5000:]
        return done.stdout + done.stderr

    airflow("one", "db", "migrate")
    airflow("one", "dags", "test", "spamspark_weekly", "2026-02-01")
    current = spamspark.load(data / "registry").model_id
    assert current == spamspark.load(data / "candidates" / "2026-02-01").model_id
    night = "dags", "test", "spamspark_nightly", "2026-01-01"
    assert "'scores' must be an absolute" in airflow("one", *night, fails=True, scores="scores")
    # Two Airflows run one date at once, and then one of them fills in an earlier date.
    run("cp", "-r", tmp_path / "one", tmp_path / "two")
    (tmp_path / "two" / "airflow.cfg").unlink()
    with ThreadPoolExecutor() as pool:
        list(
            pool.map(
                lambda home: airflow(home, "dags", "test", "spamspark_nightly", "2026-03-01"),
                ["one", "two"],
            )
        )
    airflow("one", "dags", "test", "spamspark_nightly", "2026-02-01")
    assert sorted(os.listdir(data / "scores")) == ["day=2026-02-01", "day=2026-03-01"]
    rows = pq.read_table(data / "scores").to_pylist()
    assert len(rows) == len({(row["day"], row["id"]) for row in rows}) == 150
    assert {row["model_id"] for row in rows} == {current}
