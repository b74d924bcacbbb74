"""From bytes to text."""

import functools
import re

import webencodings

SAMPLE_BYTES = 1 << 20
MESSAGE_SAMPLE_BYTES = 2048


def detect(data: bytes) -> str:
    """The encoding of some bytes."""
    import chardet

    found = chardet.detect(data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(data))
    return found["encoding"] if found["encoding"] not in (None, "ascii") else "utf-8"


def is_plain(data: bytes) -> bool:
    """Whether every encoding reads these bytes alike. UTF-16 has NULs, and ISO 2022 escapes."""
    return data.isascii() and b"\0" not in data and b"\x1b" not in data


@functools.lru_cache(maxsize=256)
def _encoding_named(charset: str) -> webencodings.Encoding | None:
    """Mail that claims to be ASCII often is not, so that claim counts for nothing."""
    found = None if "ascii" in charset.lower() else webencodings.lookup(charset)
    return found if found and found.name != "replacement" else None


def decode(data: bytes, charset: str = "") -> str:
    """Decode by the declared charset, as browsers understand it, or else by the detected one."""
    if declared := _encoding_named(charset):
        return str(declared.codec_info.decode(data, "replace")[0])
    return data.decode("ascii" if is_plain(data) else detect(_sample(data)), "replace")


def _sample(data: bytes) -> bytes:
    """The stretch of a message where it first stops being ASCII."""
    found = re.search(rb"[\x00\x1b\x80-\xff]", data)
    start = max(0, found.start() - 256) & ~3 if found else 0
    end = data.find(b" ", start + MESSAGE_SAMPLE_BYTES, start + SAMPLE_BYTES)
    return data[start : end if end > 0 else start + SAMPLE_BYTES]


def file_encoding(path: str) -> str:
    with open(path, "rb") as file:
        while chunk := file.read(SAMPLE_BYTES):
            if not is_plain(chunk):
                return detect(chunk + file.readline(SAMPLE_BYTES)[:-1])
    return "utf-8"
