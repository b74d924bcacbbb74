import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from support import job, sample, write

from spamspark.features.minhash import with_keys
from spamspark.workflows.train import pipeline


def groups(texts):
    return with_keys(pa.table({"text": texts}))["group"].to_numpy()


def test_texts_with_the_same_letters_share_a_group():
    copies = ["Call 0800 123 now to claim your prize", "CALL 0900-555 NOW, to claim your prize!!"]
    assert len(set(groups(copies))) == 1
    assert len(set(groups(["Ok", "ok.", "OK!"]))) == 1


def test_different_texts_have_different_groups():
    texts = sample()[0]
    assert len(set(groups(texts))) > 0.97 * len(texts)


def test_most_near_duplicates_share_a_group():
    texts = sample()[0]
    long = [" ".join(texts[at : at + 6]) for at in range(0, len(texts), 6)]
    assert (groups(long) == groups([f"Dear customer, {text}" for text in long])).mean() > 0.85


def test_copies_do_not_make_random_labels_look_learnable(spark, tmp_path):
    """Were copies split, a model would recall their labels and score near 100%."""
    texts = sample()[0]
    labels = np.random.default_rng(0).integers(0, 2, len(texts))
    rows = [
        f"{n}-{copy}\t{labels[n]}\t{text} {copy}\n"
        for n, text in enumerate(texts)
        for copy in range(4)
    ]
    source = write(tmp_path / "copies.tsv", "id\tlabel\ttext\n" + "".join(rows))
    summary = pipeline(job(spark, "demo", [source], tmp_path / "out"))
    held_out = [
        name.partition("-")[0] for name in pq.read_table(tmp_path / "out")["id"].to_pylist()
    ]
    assert len(held_out) == 4 * len(set(held_out))
    assert max(summary["accuracy"], summary["validation"]["accuracy"]) < 0.7
