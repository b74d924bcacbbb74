"""Choosing among ALS, the SVD and NMF."""

import logging
from typing import Any

from spamspark.cluster.blocks import Blocks, Passes
from spamspark.features.als import fit_als, fit_svd
from spamspark.features.factorising import Factorisation
from spamspark.features.nmf import fit_nmf
from spamspark.settings import Settings

log = logging.getLogger(__name__)


def factorise(
    kind: str, rows: Blocks, messages: int, width: int, settings: Settings
) -> Factorisation[Any]:
    chosen, als, seed = settings.representation, settings.als, settings.seed

    def fit(passes: Passes) -> Factorisation[Any]:
        if kind == "als":
            return fit_als(passes, messages, width, als, seed)
        fit = fit_svd if kind == "svd" else fit_nmf
        return fit(passes, messages, width, chosen.dimensions, chosen.iterations, seed)

    log.info("Factorising by %s", kind.upper())
    return rows.solve(fit)
