import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from spamspark.text.buffers import strings, to_arrow


@given(
    st.lists(st.lists(st.none() | st.text(max_size=4), max_size=4), max_size=3),
    st.sampled_from([pa.string(), pa.large_string()]),
    st.integers(0, 4),
    st.integers(0, 8),
)
def test_any_slice_of_any_chunks_gives_its_own_text_and_no_more(chunks, kind, start, size):
    column = pa.chunked_array(chunks, kind)[start : start + size]
    expected = [text or "" for text in column.to_pylist()]
    assert to_arrow(*(found := strings(column))).to_pylist() == expected
    assert found.data.tobytes() == "".join(expected).encode()


def test_a_table_of_one_chunk_is_not_copied():
    texts = pa.array(["free", "prize"])
    assert strings(pa.table({"text": texts})["text"]).data.ctypes.data == texts.buffers()[2].address
