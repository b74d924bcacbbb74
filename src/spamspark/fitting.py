"""From labelled messages to a calibrated classifier, for the commands and the Estimator alike."""

import logging
from dataclasses import replace

from pyspark.sql import DataFrame

from spamspark.errors import UserError
from spamspark.evaluation.calibration import calibrate
from spamspark.evaluation.metrics import metrics
from spamspark.evaluation.splits import fold_of
from spamspark.methods.table import method_named
from spamspark.scoring.classifier import Classifier
from spamspark.settings import EVERY_SOURCE, Settings
from spamspark.storage.model_folder import describe
from spamspark.training.corpus import Corpus
from spamspark.training.shared_stages import SharedStages

log = logging.getLogger(__name__)


def fit(frame: DataFrame, settings: Settings, stages: SharedStages) -> Classifier:
    """Train on a cached frame with `text`, `mail_features`, `label`, `group` and `origin`."""
    method, source = method_named(settings.method), settings.training.source
    fold = fold_of(Corpus.FOLDS, settings.seed, "validation").alias("fold")
    frame = frame.select("text", "mail_features", "label", "origin", fold)
    if source not in (None, EVERY_SOURCE):
        frame = frame.where(frame["origin"] == source)
    corpus = Corpus.of(frame, settings, stages)
    if source not in (None, EVERY_SOURCE) and not corpus.messages:
        raise UserError(f"training.source is '{source}', but no message has a source of that name.")
    corpus.check()
    ham, spam = map(int, corpus.counts.sum(axis=0))
    log.info("Training %s on %s spam and %s ham", settings.method, f"{spam:,}", f"{ham:,}")
    model, held_out, details, sigmoid = method.fit(corpus, settings)
    calibration = calibrate(held_out, settings.max_fpr, sigmoid)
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
