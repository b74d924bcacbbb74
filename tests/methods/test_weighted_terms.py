import numpy as np
import pytest
from support import labelled, sample

import spamspark
from spamspark import SpamClassifier
from spamspark.cluster.places import locate
from spamspark.storage.model_folder import save

TEXTS, LABELS = sample()


def test_the_model_stores_what_it_found_and_scores_alike_once_loaded(spark, tmp_path):
    settings = {"als.rank": 40, "als.rounds": 2, "topics.count": 3, "topics.iterations": 5}
    fitted = SpamClassifier(method="tft-idf-als", settings=settings).fit(labelled(spark))
    save(fitted.classifier, locate(tmp_path))
    loaded = spamspark.load(tmp_path)
    details, texts = loaded.manifest["details"], [*TEXTS, "", None, "qqq"]
    assert loaded.predict(texts) == fitted.classifier.predict(texts)
    assert loaded.manifest["metrics"]["auc"] > 0.9
    assert [len(words) for words in details["topic_words"]] == [10] * 3
    assert "the" not in np.ravel(details["topic_words"])
    assert details["factors"] == 20
    assert 0 < details["reconstruction"]["cosine_similarity"] < 1
    for name, verdicts in (("spam", {"spam", "unsure"}), ("ham", {"ham"})):
        assert (
            loaded.predict(" ".join(details["influential_words"][name]))[0]["verdict"] in verdicts
        )


@pytest.mark.parametrize("method", ["linear", "classical"])
def test_under_sampling_keeps_the_scores_at_the_real_balance(spark, corpora, method):
    messages = spark.read.parquet(str(corpora / "tables" / "sms.parquet"))
    settings = {"training.undersample": True}
    fitted = SpamClassifier(method=method, settings=settings).fit(messages.where("fold != 0"))
    found = fitted.transform(messages.where("fold = 0")).groupBy().avg("score", "label").first()
    assert found[0] == pytest.approx(found[1], abs=0.015)
    if method == "classical":
        manifest = fitted.classifier.manifest
        assert manifest["details"]["learnt_from"] == pytest.approx(
            2 * manifest["data"]["spam"], 0.1
        )
