import re
import zlib

import numpy as np
import pyarrow as pa
from support import features, sample

from spamspark.features.hashing import BUCKETS, TEXT_BUCKETS, hashed_features
from spamspark.text.normalise import normalise


def named_features(text):
    """The documented features of an English text, as strings."""
    text = normalise(pa.array([text]))[0].as_py()
    tokens, padded = re.findall(r"\w+|\S", text), f"\0\0 {text} "
    names = {("token", token) for token in tokens}
    names |= {("pair", *pair) for pair in zip(["", *tokens], tokens, strict=False)}
    names |= {("shape", re.sub(r"\d", "0", token)) for token in tokens if re.search(r"\d", token)}
    for size in (4, 3, 2) if len(text) + 2 <= 400 else (4,):
        names |= {("gram", padded[end - size : end]) for end in range(4, len(padded) + 1)}
    octaves = np.log2(len(text) + 2)
    return names | {("octave", int(octaves)), ("half octave", int(2 * octaves))}


def test_buckets_stand_for_the_documented_features():
    texts = [text for text in sample()[0] if text.isascii()][:60]
    texts.append(" ".join(texts[:8]))
    named, hashed = [named_features(text) for text in texts], [features(text) for text in texts]
    shared_names = np.array([[len(a & b) for a in named] for b in named])
    shared_buckets = np.array([[len(a & b) for a in hashed] for b in hashed])
    # Only a collision, about one in a million for each pair of features, can make them differ.
    assert np.abs(shared_names - shared_buckets).max() <= 2
    assert (shared_names == shared_buckets).mean() > 0.9


def test_each_feature_counts_once():
    found = hashed_features(pa.table({"text": ["free " * 500]}))
    assert len(found.buckets) == len(set(found.buckets)) < 20


def test_filler_on_either_side_hides_no_feature_of_the_pitch():
    pitch, filler = "claim your cash prize now " * 20, "an ordinary sentence. " * 5000
    assert len(features(pitch) - features(filler + pitch + filler)) <= 5  # its start and length


def test_mail_features_have_buckets_of_their_own():
    added = features("hello", "from a  b a\nto a") - features("hello")
    assert len(added) == 5
    assert all(TEXT_BUCKETS <= bucket < BUCKETS for bucket in added)


def test_hashes_never_change():
    """Stored models depend on them. The figure was recorded from format version 1."""
    found = sorted(features("Win £500 now, 免费 привет!", "from example.org"))
    assert zlib.crc32(np.array(found, "<u4").tobytes()) == 2618492132
