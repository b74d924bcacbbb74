"""From labelled messages to a calibrated classifier, for the commands and the Estimator alike."""

import logging
from dataclasses import replace

import pyarrow as pa
from pyspark.sql import DataFrame

from spamspark.cluster.blocks import Blocks, Held
from spamspark.errors import UserError
from spamspark.evaluation.calibration import calibrate
from spamspark.evaluation.drift import UNKNOWN, Baseline
from spamspark.evaluation.metrics import metrics
from spamspark.evaluation.score_counts import ScoreCounts
from spamspark.evaluation.splits import chance, fold_of
from spamspark.methods.table import method_named
from spamspark.scoring.classifier import Classifier
from spamspark.settings import Settings
from spamspark.settings.jobs import EVERY_SOURCE
from spamspark.storage.model_folder import describe
from spamspark.training.corpus import Corpus
from spamspark.training.disguising import with_disguises
from spamspark.training.shared_stages import SharedStages

log = logging.getLogger(__name__)

BASELINE_BYTES = 8 << 20


def _baseline(corpus: Corpus, scored: ScoreCounts) -> Baseline:
    """Words are known from a sample of bounded size, in which one fold stands for new messages."""
    fold, kept = corpus.validation_folds[0], BASELINE_BYTES / corpus.size
    sample = corpus.frame.where(chance("baseline") < kept).select("text", "fold")

    def measure(held: Held) -> Baseline:
        rows = held.tables[0] if held.tables else pa.table({"text": [""], "fold": [fold]})
        is_later = rows["fold"].to_numpy() == fold
        return Baseline.of(scored, rows["text"].filter(~is_later), rows["text"].filter(is_later))

    return Blocks.of(sample).in_one_task(measure)


def fit(
    frame: DataFrame, settings: Settings, stages: SharedStages, for_drift: bool = True
) -> Classifier:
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
    learnt = with_disguises(corpus, settings.training.evasions, settings.seed)
    model, held_out, details, sigmoid = method.fit(learnt, settings)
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
    baseline = _baseline(corpus, scored) if for_drift else UNKNOWN
    return Classifier(model, describe(model, facts, baseline), baseline)
