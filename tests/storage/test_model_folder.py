import io
import json
import shutil
from dataclasses import dataclass

import numpy as np
import pytest
from support import SAMPLE, job

import spamspark
from spamspark.errors import UserError
from spamspark.storage.arrays import from_files
from spamspark.workflows.train import train


@pytest.fixture
def copy(model, tmp_path):
    return shutil.copytree(model, tmp_path / "copy")


def edit_manifest(folder, **changes):
    manifest = json.loads((folder / "manifest.json").read_text())
    (folder / "manifest.json").write_text(json.dumps(manifest | changes))


def flip_a_bit(folder):
    data = bytearray((folder / "table.npy").read_bytes())
    data[5000] ^= 1
    (folder / "table.npy").write_bytes(data)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (flip_a_bit, "damaged: table.npy does not match its checksum"),
        (lambda folder: (folder / "table.npy").unlink(), "damaged: table.npy is missing"),
        (lambda folder: (folder / "manifest.json").write_text("{"), "damaged: manifest.json"),
        (lambda folder: (folder / "manifest.json").write_text("[]"), "damaged: manifest.json"),
        (lambda folder: (folder / "manifest.json").unlink(), "not a model folder"),
        (lambda folder: edit_manifest(folder, calibration={}), "damaged: manifest.json"),
        (
            lambda folder: edit_manifest(folder, format_version=99),
            "format version 99, which is newer",
        ),
        (shutil.rmtree, "does not exist"),
    ],
)
def test_a_damaged_or_newer_model_is_refused_by_name(copy, damage, cause):
    damage(copy)
    with pytest.raises(UserError, match=cause) as raised:
        spamspark.load(copy)
    assert str(copy) in str(raised.value)


def test_a_model_can_be_moved(model, copy):
    assert spamspark.load(copy).predict(["free cash"]) == spamspark.load(model).predict(
        ["free cash"]
    )


@dataclass
class Holder:
    value: np.ndarray


def test_an_array_of_pickles_is_never_loaded():
    np.save(file := io.BytesIO(), np.array([{}], object), allow_pickle=True)
    with pytest.raises(ValueError, match="allow_pickle"):
        from_files(Holder, {"value.npy": file.getvalue()})


def test_spark_properties_stay_out_of_the_model(spark, tmp_path):
    secret = {"spark.hadoop.fs.s3a.secret.key": "not-for-sharing"}
    train(job(spark, "train", [SAMPLE], tmp_path / "model", secret))
    assert all(
        b"not-for-sharing" not in path.read_bytes() for path in (tmp_path / "model").iterdir()
    )
