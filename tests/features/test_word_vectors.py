import gzip

import numpy as np
import pyarrow as pa
import pytest
from gensim.models import FastText, KeyedVectors
from gensim.models.fasttext import save_facebook_model
from support import write

from spamspark.errors import UserError
from spamspark.features.pretrained import read_vectors
from spamspark.features.skip_gram import fit_vectors
from spamspark.settings.methods import EmbeddingSettings
from spamspark.text.vocabulary import Vocabulary

TERMS = ["prize", "café", "free", "claim", "absent"]
VOCABULARY = Vocabulary(
    pa.array([*TERMS, "claimed"]), np.int32([0, 1, 2, 3, 4, 3]), pa.array(TERMS), np.ones(5, bool)
)
WORDS = ["other", "Prize", "prize", "café", "FREE", "claimed"]
VECTORS = np.random.default_rng(0).normal(size=(6, 7)).astype(np.float32)
EXPECTED = np.vstack([VECTORS[2:], np.zeros(7)])


def saved(path, **options):
    vectors = KeyedVectors(7)
    vectors.add_vectors(WORDS, VECTORS)
    vectors.save_word2vec_format(str(path), **options)
    return path


@pytest.mark.parametrize("options", [{"binary": True}, {}, {"write_header": False}])
@pytest.mark.parametrize("name", ["vectors", "vectors.gz"])
def test_gensims_files_give_each_term_its_best_entry(tmp_path, name, options):
    found = read_vectors(saved(tmp_path / name, **options).as_uri(), VOCABULARY)
    np.testing.assert_allclose(found, EXPECTED, rtol=1e-6)


@pytest.mark.parametrize("header", [True, False])
def test_a_text_file_saved_on_windows_with_a_phrase_in_it_reads_alike(tmp_path, header):
    lines = saved(tmp_path / "a", write_header=header).read_text("utf-8").splitlines()
    lines += ["free gift" + " 1" * 7, ""]
    file = write(tmp_path / "b", "\ufeff" + " \r\n".join(lines))
    np.testing.assert_allclose(read_vectors(str(file), VOCABULARY), EXPECTED, rtol=1e-6)


def test_a_fasttext_model_gives_vectors_for_words_that_it_never_saw(tmp_path):
    model = FastText([["prize", "café", "free"]] * 9, vector_size=6, bucket=3000, min_count=1)
    save_facebook_model(model, str(tmp_path / "model.bin"))
    found = read_vectors(str(tmp_path / "model.bin"), VOCABULARY)
    np.testing.assert_allclose(found, model.wv[TERMS], atol=1e-6)


def test_real_glove_vectors(corpora):
    path = corpora / "raw" / "glove-76-words.txt"
    expected = KeyedVectors.load_word2vec_format(path, no_header=True)
    words = pa.array(["the", "said"])
    vocabulary = Vocabulary(words, np.int32([0, 1]), words, np.ones(2, bool))
    np.testing.assert_allclose(read_vectors(str(path), vocabulary), expected[["the", "said"]])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "Cannot read"),
        (b"", "no usable vectors"),
        (b"zebra 1 2 3\n", "no usable vectors"),
        (b"prize 1 nan 3\n", "no usable vectors"),
        (b"zebra 1 2 3\nprize 1 2\n", "'prize' has 2 numbers, not 3"),
        (b"prize one two\n", "Cannot read"),
        (b"9 300\nprize \x00\x01", "Cannot read"),
        (gzip.compress(b"prize 1 2\n" * 99)[:-20], "Cannot read"),
    ],
)
def test_a_bad_file_is_named(tmp_path, content, cause):
    path = tmp_path / ("v.gz" if content and content[0] == 0x1F else "v")
    if content is not None:
        write(path, content)
    with pytest.raises(UserError, match=cause) as raised:
        read_vectors(str(path), VOCABULARY)
    assert str(path) in str(raised.value)


@pytest.mark.parametrize("source", ["word2vec", "fasttext"])
def test_words_that_share_contexts_get_near_vectors(source):
    random = np.random.default_rng(0)
    messages = pa.array([[*random.integers(0, 20, 30) + 20 * (n % 2), -1] for n in range(400)])
    terms = pa.array(["".join(random.choice(list("abcdefghij"), 6)) for _ in range(40)])
    vectors = fit_vectors(messages, terms, EmbeddingSettings(source=source, dimensions=8), 0)
    distances = np.linalg.norm(vectors[:, None] - vectors, axis=2)
    assert max(distances[:20, :20].max(), distances[20:, 20:].max()) < distances[:20, 20:].min()
