"""Usage: python_api.py METHOD TRAINING SCORED [TRAINING SCORED...]

Prints the seconds of `fit`, `transform` and `predict` for each pair of Parquet folders.
"""

import json
import sys
from collections.abc import Iterator

import pyarrow.parquet as pq
from harness import SCRATCH, seconds, spark

import spamspark


def timings(method: str, training: str, scored: str) -> Iterator[float]:
    frame, fitted = spark().read.parquet(training), []
    if method == "joint-lstm":
        frame = frame.selectExpr("*", "if(hash(id) % 2 = 0, 'spam', 'fraud') as source")
    yield seconds(lambda: fitted.append(spamspark.SpamClassifier(method=method).fit(frame)))
    scores = fitted[0].transform(spark().read.parquet(scored)).select("id", "score", "verdict")
    yield seconds(lambda: scores.write.parquet(str(SCRATCH / "scores"), mode="overwrite"))
    texts, classifier = pq.read_table(training)["text"][:1000].to_pylist(), fitted[0].classifier
    classifier.predict(texts[:20])
    yield seconds(lambda: classifier.predict(texts))


if __name__ == "__main__":
    pairs = zip(sys.argv[2::2], sys.argv[3::2], strict=True)
    print(json.dumps([list(timings(sys.argv[1], *pair)) for pair in pairs]))
