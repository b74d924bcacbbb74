"""What must be installed or fetched before a training can start."""

import importlib.util
from collections.abc import Mapping, Sequence

from spamspark.errors import UserError
from spamspark.methods.table import sections_read
from spamspark.settings import Settings


def _modules(settings: Settings) -> dict[str, str]:
    """The optional modules that these settings train with, each with its extra."""
    sections, modules = sections_read(settings), dict[str, str]()
    if "cleaning" in sections and settings.cleaning.uses_spark_nlp:
        modules |= dict.fromkeys(["sparknlp", "spacy_lookups_data"], "nlp")
    if "embedding" in sections:
        modules["gensim"] = "nlp"
    if "network" in sections:
        modules |= dict.fromkeys(["tensorflow", "horovod", "petastorm"], "deep")
    return modules


def extras_for(trainings: Sequence[Settings]) -> list[str]:
    """The one extra, if any, that has all that they need."""
    extras = {extra for settings in trainings for extra in _modules(settings).values()}
    return ["deep"] if "deep" in extras else list(extras)


def jars_for(trainings: Sequence[Settings], properties: Mapping[str, str]) -> list[str]:
    """Check that the libraries are installed, and fetch the jars that `properties` lack."""
    for settings in trainings:
        if missing := [name for name in _modules(settings) if not importlib.util.find_spec(name)]:
            raise UserError(
                f"The method {settings.method} needs {', '.join(missing)}. Run it through "
                f"submit.sh, which installs them, or install the `{extras_for([settings])[0]}` "
                "extra as docs/install.md shows."
            )
    own = properties.get("spark.jars", "") + properties.get("spark.jars.packages", "")
    if "spark-nlp" in own or not any("sparknlp" in _modules(settings) for settings in trainings):
        return []
    from spamspark.cluster.jars import spark_nlp_jars

    # The S3 connector's own copy of that library does not work beside another.
    return [jar for jar in spark_nlp_jars() if not ("aws" in own and "aws-java-sdk" in jar)]
