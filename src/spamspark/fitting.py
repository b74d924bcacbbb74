"""From labelled messages to a calibrated classifier, for the commands and the Estimator alike."""

import logging
from collections.abc import Callable
from dataclasses import replace

from pyspark.sql import DataFrame

from spamspark.evaluation.calibration import calibrate
from spamspark.evaluation.metrics import metrics
from spamspark.evaluation.splits import fold_of
from spamspark.methods.table import method_named
from spamspark.scoring.classifier import Classifier
from spamspark.settings import Settings
from spamspark.storage.model_folder import describe
from spamspark.training.corpus import Corpus
from spamspark.training.shared_stages import SharedStages

log = logging.getLogger(__name__)


def fit(
    frame: DataFrame,
    settings: Settings,
    stages: SharedStages,
    after_reading: Callable[[], object] = lambda: None,
) -> Classifier:
    """Train on a cached frame with `text`, `mail_features`, `label` and `group`."""
    method = method_named(settings.method)
    fold = fold_of(Corpus.FOLDS, settings.seed, "validation").alias("fold")
    corpus = Corpus.of(frame.select("text", "mail_features", "label", fold), settings, stages)
    after_reading()
    corpus.check()
    ham, spam = map(int, corpus.counts.sum(axis=0))
    log.info("Training %s on %s spam and %s ham", settings.method, f"{spam:,}", f"{ham:,}")
    model, held_out, details = method.fit(corpus, settings)
    calibration = calibrate(held_out, settings.max_fpr)
    scored = replace(held_out, values=calibration.scores(held_out.values))
    facts = {
        "method": settings.method,
        "settings": settings.shareable(),
        "data": {"messages": ham + spam, "spam": spam, "fingerprint": corpus.fingerprint},
        "metrics": metrics(scored, calibration.threshold),
        "details": details,
        "calibration": calibration._asdict(),
    }
    return Classifier(model, describe(model, facts))
