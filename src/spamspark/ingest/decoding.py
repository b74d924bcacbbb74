"""From bytes to text."""

import re

import webencodings

SAMPLE_BYTES = 1 << 20


def detect(data: bytes) -> str:
    """The encoding of some bytes."""
    import chardet

    found = chardet.detect(data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(data))
    return found["encoding"] if found["encoding"] not in (None, "ascii") else "utf-8"


def is_plain(data: bytes) -> bool:
    """Whether every encoding reads these bytes alike. UTF-16 has NULs, and ISO 2022 escapes."""
    return data.isascii() and b"\0" not in data and b"\x1b" not in data


def decode(data: bytes, charset: str | None = None) -> str:
    """Decode by the declared charset, as browsers understand it, or else by the detected one."""
    declared = webencodings.lookup(charset) if charset and "ascii" not in charset.lower() else None
    if declared and declared.name != "replacement":
        return str(declared.codec_info.decode(data, "replace")[0])
    return data.decode("ascii" if is_plain(data) else detect(_sample(data)), "replace")


def _sample(data: bytes) -> bytes:
    """The start of the data, or else the stretch where it first stops being ASCII."""
    if len(data) <= SAMPLE_BYTES:
        return data
    found = re.search(rb"[\x00\x1b\x80-\xff]", data)
    start = max(0, found.start() - 1024) & ~3 if found else 0
    return data[start : start + SAMPLE_BYTES]


def file_encoding(path: str) -> str:
    with open(path, "rb") as file:
        while chunk := file.read(SAMPLE_BYTES):
            if not is_plain(chunk):
                return detect(chunk + file.readline(SAMPLE_BYTES)[:-1])
    return "utf-8"
