import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from spamspark.cluster.arrow import BYTES_AT_ONCE, regrouped
from spamspark.ingest.entry import Request
from spamspark.ingest.listing import list_files
from spamspark.ingest.reader import read_file

LONG = "a long message " * 70_000


def test_batches_are_regrouped_to_a_bounded_size_in_the_same_order():
    sizes = [(128, "short")] * 40 + [(40, LONG), (3, "short")]
    starts = np.cumsum([0, *(rows for rows, _ in sizes)])
    batches = [
        pa.RecordBatch.from_pydict({"n": start + np.arange(rows), "text": [text] * rows})
        for start, (rows, text) in zip(starts, sizes, strict=False)
    ]
    tables = list(regrouped(batches))
    assert pa.concat_tables(tables)["n"].to_pylist() == list(range(starts[-1]))
    assert max(table.nbytes for table in tables) < 1.5 * BYTES_AT_ONCE
    assert len(tables[0]) == 2048


def test_a_long_text_that_parquet_stores_once_is_read_a_few_rows_at_a_time(tmp_path):
    repeated = pa.DictionaryArray.from_arrays(np.zeros(200, np.int8), [LONG])
    pq.write_table(pa.table({"text": repeated}), tmp_path / "a.parquet", store_schema=False)
    (entry,) = list_files([str(tmp_path)])
    sizes = [table.nbytes for table in read_file(entry, Request(columns=("text",)))]
    assert sum(sizes) > 200 * len(LONG) > 20 * max(sizes)
