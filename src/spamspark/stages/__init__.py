"""The feature stages, each usable alone in a Spark ML Pipeline."""

from spamspark.stages.estimators import Als, Counts, Lda, Nmf, Svd, TfIdf, TftIdf, Tokens
from spamspark.stages.wrapper import StageModel

__all__ = ["Als", "Counts", "Lda", "Nmf", "StageModel", "Svd", "TfIdf", "TftIdf", "Tokens"]
