"""The start of a message, and its vector from a pretrained sentence encoder in ONNX form."""

import logging
import os
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from spamspark.cluster.places import locate
from spamspark.errors import UserError
from spamspark.settings.methods import EnsembleSettings
from spamspark.text.buffers import Bytes
from spamspark.text.normalise import normalise

log = logging.getLogger(__name__)

# Stored models rely on these three.
OPENING = 200  # characters: a mail's subject and first lines
MOST_TOKENS = 128
MOST_CHARACTERS = 8 * MOST_TOKENS
# Both libraries report to their makers unless this is set before they are imported.
NO_TELEMETRY = {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}


def first_characters(texts: pa.Array, count: int) -> pa.Array:
    """Counted after normalising, so that blanks and invisible characters push nothing out."""
    return pc.utf8_slice_codeunits(normalise(texts), 0, count)


def opening_of(batch: pa.Table) -> pa.Table:
    return pa.table({"text": first_characters(batch["text"], OPENING)})


def _read(settings: EnsembleSettings, file: str) -> bytes:
    if settings.encoder_dir:
        if not (place := locate(settings.encoder_dir) / file).info():
            raise UserError(f"The encoder's folder {settings.encoder_dir} has no {file}.")
        return place.read()
    os.environ.update(NO_TELEMETRY)
    from huggingface_hub import hf_hub_download

    name, _, revision = settings.encoder.partition("@")
    log.info("Getting %s of %s", file, name)
    try:
        return Path(hf_hub_download(name, file, revision=revision or None)).read_bytes()
    except (OSError, ValueError) as error:
        raise UserError(
            f"Cannot get {file} of {name} from the Hugging Face hub ({type(error).__name__}). "
            "Set ensemble.encoder_dir to a copy, or ensemble.encoder to nothing to do without."
        ) from None


@dataclass(frozen=True)
class Encoder:
    network: Bytes
    tokeniser: Bytes

    @classmethod
    def of(cls, settings: EnsembleSettings) -> Self | None:
        if not (settings.encoder or settings.encoder_dir):
            return None
        files = (_read(settings, name) for name in (settings.encoder_file, "tokenizer.json"))
        encoder = cls(*(np.frombuffer(data, np.uint8) for data in files))
        try:
            encoder.vectors(pa.array(["a test"]))
        except Exception as error:  # ONNX Runtime's errors have no narrower base class
            raise UserError(f"The sentence encoder does not run: {error}") from None
        return encoder

    def __reduce__(self) -> tuple[Any, ...]:
        """What is loaded stays behind when Spark sends this to a task."""
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        os.environ.update(NO_TELEMETRY)
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # a task has one core
        session = onnxruntime.InferenceSession(
            self.network.tobytes(), options, ["CPUExecutionProvider"]
        )
        tokeniser = Tokenizer.from_str(self.tokeniser.tobytes().decode())
        tokeniser.padding, tokeniser.truncation = None, Truncation(MOST_TOKENS)
        return session, tokeniser.compile()

    def _vector(self, text: str) -> NDArray[np.float32]:
        session, tokeniser = self._loaded
        ids = np.array([tokeniser.encode(text).ids], np.int64)
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        states = session.run(None, {one.name: known[one.name] for one in session.get_inputs()})[0]
        mean = states[0].mean(axis=0, dtype=np.float32)
        return mean / np.linalg.norm(mean)

    def vectors(self, texts: pa.Array) -> NDArray[np.float32]:
        """The mean of each text's token states, at length 1. There must be at least one text.

        Texts go one at a time: a quantised network rounds by the range of its whole batch.
        """
        starts = first_characters(texts, MOST_CHARACTERS).to_pylist()
        return np.stack([self._vector(text) for text in starts])
