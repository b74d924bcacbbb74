"""What tasks do with messages to score them, and what they count on the way."""

import pyarrow as pa
import pyarrow.compute as pc
from pyspark import SparkContext

from spamspark.cluster.arrow import TableFunction
from spamspark.cluster.tally import Counts, Tally
from spamspark.evaluation.drift import drift
from spamspark.scoring.classifier import VERDICTS, Classifier
from spamspark.scoring.rules import MODEL, NO_RULES, Rules, count_effects
from spamspark.workflows.job import Summary


class Scoring:
    def __init__(
        self, context: SparkContext, classifier: Classifier, rules: Rules = NO_RULES
    ) -> None:
        self.classifier, self.rules = classifier, rules
        self.columns = rules.columns("text", "mail_features")
        self.shared = context.broadcast((classifier, rules))

    def function(self, tally: Tally, explain: bool = False, sampled: float = 0) -> TableFunction:
        """It appends the score columns. Drift's words come from a `sampled` share."""
        shared = self.shared

        def with_scores(batch: pa.Table) -> pa.Table:
            classifier, rules = shared.value
            scores, marks = rules.apply(batch, classifier.score(batch, explain))
            counts = classifier.baseline.count(batch["text"], scores["score"].to_numpy(), sampled)
            counts.update({("hits", name): int(hit.sum()) for name, hit in marks.items()})
            for found in pc.value_counts(scores["verdict"]).to_pylist():
                counts["verdict", found["values"]] = found["counts"]
            if rules.detectors and "label" in batch.column_names:
                counts.update(count_effects(marks, batch["label"].to_numpy()))
            tally.add(counts)
            return pa.table(
                [*batch.columns, *scores.columns], batch.column_names + scores.column_names
            )

        return with_scores

    def summary(self, counts: Counts) -> Summary:
        baseline, held_out = self.classifier.baseline, self.classifier.manifest["metrics"]
        return {
            "verdicts": {name: counts["verdict", name] for name in VERDICTS},
            "rule_hits": {name: counts["hits", name] for name in self.rules.names},
            "model_id": self.classifier.model_id,
            "drift": drift(counts, counts["hits", MODEL], baseline, held_out),
        }
