import os
import tarfile
from pathlib import Path

import pytest
from hypothesis import settings
from support import SAMPLE, job

import spamspark
from spamspark.workflows.train import train

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=80)
settings.load_profile("seeded")

# Short jobs end before the JVM's optimising compiler has repaid the core that it takes.
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
os.environ.setdefault("SPARK_SUBMIT_OPTS", QUICK_JVM)
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """One small session for every test that runs Spark in this process."""
    # Workers import test helpers that are sent to them by name.
    os.environ["PYTHONPATH"] = str(Path(__file__).parent)
    session = spamspark.local_spark(
        {"spark.master": "local[2]"}, tmp_path_factory.mktemp("spark") / "log"
    )
    yield session
    session.stop()


@pytest.fixture(scope="session")
def model(spark, tmp_path_factory):
    """The folder of a `linear` model of the bundled sample."""
    folder = tmp_path_factory.mktemp("models") / "linear"
    train(job(spark, "train", [SAMPLE], folder))
    return folder


@pytest.fixture(scope="session")
def corpora():
    if "SPAMSPARK_CORPORA" not in os.environ:
        pytest.skip("set SPAMSPARK_CORPORA to test on real messages")
    return Path(os.environ["SPAMSPARK_CORPORA"])


@pytest.fixture(scope="session")
def raw(corpora, tmp_path_factory):
    """A function from a corpus's name to its unpacked folder."""
    folder = tmp_path_factory.mktemp("raw")

    def unpacked(name):
        if not (folder / name).exists():
            with tarfile.open(corpora / "raw" / f"{name}.tar.xz") as archive:
                archive.extractall(folder, filter="data")
        return folder / name

    return unpacked
