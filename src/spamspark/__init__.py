"""Spam and fraud detection for mail, SMS and comments, on Spark."""

import importlib
from typing import TYPE_CHECKING, Any

from spamspark.errors import UserError

if TYPE_CHECKING:
    from spamspark.cluster.jars import spark_nlp_jars
    from spamspark.cluster.local import local_spark
    from spamspark.estimator import SpamClassifier, SpamModel
    from spamspark.storage.model_folder import load

__version__ = "0.2.0"
__all__ = ["SpamClassifier", "SpamModel", "UserError", "load", "local_spark", "spark_nlp_jars"]

_HOMES = {
    "SpamClassifier": "estimator",
    "SpamModel": "estimator",
    "load": "storage.model_folder",
    "local_spark": "cluster.local",
    "spark_nlp_jars": "cluster.jars",
}


def __getattr__(name: str) -> Any:
    """Import late, so that `load` does not wait for PySpark, nor `--help` for Numba."""
    if name not in _HOMES:
        raise AttributeError(f"module 'spamspark' has no attribute '{name}'")
    return getattr(importlib.import_module(f"spamspark.{_HOMES[name]}"), name)
