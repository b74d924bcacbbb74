"""Models that a release wrote must open, and score alike, in every later one."""

import json
import tarfile
from pathlib import Path

import pyarrow as pa
import pytest

import spamspark
from spamspark.ingest.entry import Request
from spamspark.ingest.mail import read_mail
from spamspark.methods.table import METHODS

STORED = Path(__file__).parents[1] / "stored"


@pytest.mark.parametrize("path", sorted(STORED.glob("*.tar.xz")), ids=lambda path: path.name)
def test_a_stored_model_gives_the_scores_recorded_with_it(path, tmp_path):
    with tarfile.open(path) as archive:
        archive.extractall(tmp_path, filter="data")
    recorded = json.loads((tmp_path / "recorded.json").read_text("utf-8"))
    messages = [read_mail(mail.encode(), Request(columns=())) for mail in recorded["mail"]]
    found = spamspark.load(tmp_path / "model").score(pa.Table.from_pylist(messages))
    assert found["score"].to_pylist() == pytest.approx(recorded["scores"], abs=1e-5)


def test_every_method_has_a_stored_model():
    assert [name for name in METHODS if not any(STORED.glob(f"{name}-format-*"))] == []
