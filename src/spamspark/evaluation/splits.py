"""Splitting messages so that the members of a group stay together."""

from pyspark.sql import Column
from pyspark.sql import functions as F


def fold_of(folds: int, seed: int, purpose: str, by: str = "group") -> Column:
    """Each message's fold. Splits made for different purposes are independent."""
    return F.pmod(F.xxhash64(by, F.lit(seed), F.lit(purpose)), F.lit(folds)).cast("int")


def chance(purpose: str | int) -> Column:
    """A number from 0 to 1 that each text draws for itself, however the rows are partitioned."""
    return F.pmod(F.xxhash64("text", F.lit(purpose)), F.lit(2**30)) / 2**30
