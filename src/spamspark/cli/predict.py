"""`predict`: scores with no JVM."""

import json
import os
import sys
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from spamspark.errors import UserError
from spamspark.scoring.rules import Rules
from spamspark.settings import Settings
from spamspark.storage.model_folder import load
from spamspark.text.buffers import from_python


def _from_file(path: str, settings: Settings, rules: Rules) -> Iterator[pa.Table]:
    from spamspark.ingest.entry import Entry, Request
    from spamspark.ingest.reader import read_file, sorted_out

    if not os.path.exists(path) or os.path.isdir(path):
        raise UserError(f"{path} is not a file. To read a folder, use `score`.")
    entry = Entry(path, path, os.path.basename(path), os.path.getsize(path))
    if not os.path.isfile(path):  # a pipe can be read only once
        with open(path, "rb") as pipe:
            data = pipe.read()
        entry = entry._replace(data=data, size=len(data))
    request = Request(settings.input, tuple(rules.columns("id", "text", "mail_features")))
    for good, bad in sorted_out(read_file(entry, request), request):
        if len(bad):
            raise UserError(f"Cannot read {bad['id'][0]}: {bad['reason'][0]}.")
        yield good


def _typed() -> Iterator[str]:
    if sys.stdin.isatty():
        print("Type a message on each line. End with Ctrl-D.", file=sys.stderr)
    while True:
        if sys.stdin.isatty():
            print("> ", end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.buffer.readline()):
            return
        if line.strip():
            yield line.decode(errors="replace")


def _line(result: dict[str, Any], with_id: bool = False) -> str:
    name = f"  {result['id']!r}" if with_id else ""  # quoted, so it cannot drive the terminal
    kind = f"  {result['class']}" if "class" in result else ""
    reasons = "".join(filter(str.isprintable, ", ".join(result["reasons"])))
    return f"{result['verdict']}  {result['score']:.6f}{kind}{name}  {reasons}".rstrip()


def predict(
    model: str, text: str | None, file: str | None, settings: Settings, as_json: bool
) -> None:
    classifier, rules = load(model), Rules.of(settings.rules)

    def judged(batch: pa.Table) -> list[dict[str, Any]]:
        scores = rules.apply(batch, classifier.score(batch, explain=True))[0]
        return (scores if file is None else scores.add_column(0, "id", batch["id"])).to_pylist()

    if file is None:
        for message in _typed() if text is None else [text]:
            (result,) = judged(pa.table({"text": from_python([message])}))
            print(json.dumps(result) if as_json else _line(result), flush=True)
        return
    results = [row for batch in _from_file(file, settings, rules) for row in judged(batch)]
    if len(results) == 1:
        print(json.dumps(results[0]) if as_json else _line(results[0]))
    elif as_json:
        print(json.dumps({"messages": len(results), "predictions": results}))
    else:
        sys.stdout.writelines(_line(result, with_id=True) + "\n" for result in results)
