"""Splitting messages so that the members of a group stay together."""

from pyspark.sql import Column
from pyspark.sql import functions as F


def fold_of(folds: int, seed: int, purpose: str, by: str = "group") -> Column:
    """Each message's fold. Splits made for different purposes are independent."""
    return F.pmod(F.xxhash64(by, F.lit(seed), F.lit(purpose)), F.lit(folds)).cast("int")
