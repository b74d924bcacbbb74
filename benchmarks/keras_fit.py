"""The peer for LSTM training: Keras `fit` on padded rows from Petastorm, on all cores.

Usage: keras_fit.py PARQUET WORDS. Prints the rows a second of its fastest epoch.
"""

import sys
import time
from pathlib import Path

import keras
import pyarrow.parquet as pq
import tensorflow as tf
from petastorm import make_batch_reader

file, words = Path(sys.argv[1]), int(sys.argv[2])
shard = pq.read_table(file)
width = len(shard["tokens"][0])


def row_groups():
    with make_batch_reader(file.as_uri(), workers_count=1) as reader:
        for group in reader:
            yield group.tokens, group.label


signature = tf.TensorSpec((None, width), tf.int32), tf.TensorSpec((None,), tf.int32)
rows = (
    tf.data.Dataset.from_generator(row_groups, output_signature=signature).rebatch(64).prefetch(2)
)
model = keras.Sequential(
    [
        keras.layers.Embedding(words, 300, mask_zero=True, trainable=False),
        keras.layers.LSTM(128),
        keras.layers.Dropout(0.3),
        keras.layers.Dense(1),
    ]
)
model.compile("adam", keras.losses.BinaryCrossentropy(from_logits=True))
times = []
for _ in range(3):
    started = time.perf_counter()
    model.fit(rows, verbose=0, shuffle=False)
    times.append(time.perf_counter() - started)
print(len(shard) / min(times))
