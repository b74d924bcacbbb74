import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from spamspark.text.word_index import WordIndex

WORDS = st.text("ab\0é😀", max_size=20)


@given(st.dictionaries(WORDS, st.integers(0, 99)), st.lists(WORDS))
def test_it_finds_what_a_dict_does(known, others):
    index = WordIndex.of(pa.array([*known], pa.string()), np.int32([*known.values()]), missing=-1)
    tokens = [*others, *known]
    found = index.find(pa.array(["skipped", *tokens], pa.string())[1:])
    assert found.tolist() == [known.get(token, -1) for token in tokens]
