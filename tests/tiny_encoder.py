"""A sentence encoder of the real files' form, which only looks each word up."""

import json
import re

import numpy as np
from onnx import TensorProto, helper, numpy_helper


def write_encoder(folder, texts, known=None, width=8):
    """Words have random vectors, apart from those that `known` gives. Returns them all."""
    words = [
        "[UNK]",
        "[CLS]",
        *sorted({w for text in texts for w in re.findall(r"\w+", text.lower())}),
    ]
    random = np.random.default_rng(0)
    vectors = {word: random.normal(size=width) for word in words} | (known or {})
    table = numpy_helper.from_array(np.array(list(vectors.values()), np.float32), "table")
    ids = helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, None])
    states = helper.make_tensor_value_info("states", TensorProto.FLOAT, [1, None, width])
    node = helper.make_node("Gather", ["table", "input_ids"], ["states"])
    graph = helper.make_graph([node], "tiny", [ids], [states], [table])
    network = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    (folder / "onnx").mkdir(parents=True)
    (folder / "onnx" / "model_quantized.onnx").write_bytes(network.SerializeToString())
    numbers = {word: number for number, word in enumerate(vectors)}
    tokeniser = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[CLS]", 1]},
        "model": {"type": "WordLevel", "vocab": numbers, "unk_token": "[UNK]"},
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokeniser), "utf-8")
    return vectors
