import numpy as np
import pyarrow.parquet as pq
import pytest
from support import SAMPLE, as_tsv, call, sample

import spamspark


def test_drift_is_that_of_the_written_scores_and_grows_with_new_traffic(spark, model, tmp_path):
    def drift(source):
        return call(spark, "score", source, "--model", model, "--output", tmp_path / "out")["drift"]

    usual = drift(SAMPLE)
    rows = [(n, "", "your free prize qzx vbnk, jjw!") for n in range(20)]
    odd = drift(as_tsv(tmp_path / "odd.tsv", rows))
    scores = pq.read_table(tmp_path / "out")["score"].to_numpy()
    shares = np.histogram(scores, [0, *odd["scores"]["edges"], 1])[0] / len(scores)
    assert odd["scores"]["now"] == shares.tolist()
    assert odd["scores"]["psi"] > usual["scores"]["psi"] >= 0
    assert sum(odd["scores"]["training"]) == pytest.approx(1)
    assert odd["unknown_words"]["now"] == 0.5
    assert usual["unknown_words"]["now"] < odd["unknown_words"]["training"] < 0.5
    verdicts = [row["verdict"] for row in spamspark.load(model).predict(sample()[0])]
    assert usual["spam_rate"]["now"] == verdicts.count("spam") / len(verdicts)
