"""Counting messages over time on Spark, in a bounded number of steps."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spamspark.report.charts import over_time
from spamspark.report.page import Block

MOST_STEPS = 20_000


def timeline(frame: DataFrame, classes: dict[str, Column]) -> list[Block]:
    """`frame` has `date`. Count by the minute, or else the hour, or else the day or the year."""
    dated = frame.where(F.year("date").between(1970, 2199))
    counts = [F.count_if(own) for own in classes.values()]
    for width in (60, 3600, 86_400, 365 * 86_400):
        step = F.floor(F.col("date").cast("long") / width) * width
        if len(rows := dated.groupBy(step).agg(*counts).take(MOST_STEPS)) < MOST_STEPS:
            break
    columns = {name: [row[number] for row in rows] for number, name in enumerate(classes, 1)}
    return over_time([row[0] for row in rows], columns)
