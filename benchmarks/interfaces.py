"""Every command and method, through each interface, with peak memory. See docs/timings.md."""

import json
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import SCRATCH, SPAMSPARK, SUBMIT, cost_of, main, show
from workloads import rows_in, workload

from spamspark.methods.table import METHODS

LAUNCHERS = {"spamspark": SPAMSPARK, "submit.sh": SUBMIT}
# What is trained on and what is scored. Commands use the second for both.
SIZES = {"small": ("mixed 1,000", "mixed 1,000"), "large": ("mixed", "mixed x5")}


def _cell(*command: object) -> str:
    cost = cost_of(*command)
    return f"{cost.seconds:.1f} s, {cost.in_all / 1024:.1f} GB"


def _commands(source: Path, folder: Path) -> dict[str, list[object]]:
    """In an order in which each finds what it needs."""
    model, registry = ("--model", folder / "model"), ("--registry", folder / "registry")
    first = next(source.glob("*.parquet"))

    def to(name: str) -> tuple[object, ...]:
        return "--output", folder / name

    return {
        "train": [source, *model],
        "score": [source, *model, *to("scores")],
        "evaluate": [source, *model],
        "predict": [*model, "--file", first],
        "ingest": [source, *to("parsed")],
        "explore": [source, *to("explored")],
        "tokens": [source, "--database", folder / "tokens"],
        "compare": [source, *to("compared")],
        "demo": [source, *to("demo")],
        "watch": [source, *model, *to("live"), "--once"],
        "promote": [source, *model, *registry, "--max-fpr", 0.5],
        "history": [*registry],
    }


def commands(size: str) -> None:
    source = workload(SIZES[size][1])
    plans = {start: _commands(source, SCRATCH / size / name) for name, start in LAUNCHERS.items()}
    rows = (
        [f"`{name}`", *(_cell(start, name, *plan[name]) for start, plan in plans.items())]
        for name in plans[SUBMIT]
    )
    show(f"Commands on {rows_in(source):,} messages", ["Command", *LAUNCHERS], rows)


def bundled() -> None:
    """The commands that need no input."""
    output, model = ("--output", SCRATCH / "demo"), ("--model", SCRATCH / "demo")
    plan = {"demo": output, "predict": (*model, "a free prize"), "settings": ()}
    plan["pipeline"] = "--output", SCRATCH / "pipeline"
    rows = (
        [f"`{name}`", *(_cell(start, name, *arguments) for start in LAUNCHERS.values())]
        for name, arguments in plan.items()
    )
    show("On the bundled sample", ["Command", *LAUNCHERS], rows)


def through_launcher(launcher: str, size: str) -> None:
    training, scored = map(workload, SIZES[size])
    start, model = LAUNCHERS[launcher], ("--model", SCRATCH / "model")

    def rows() -> Iterator[list[object]]:
        for method in METHODS:
            inputs = [training]
            if method == "joint-lstm":
                files = enumerate(sorted(training.glob("*.parquet")))
                inputs = [f"{('spam', 'fraud')[number % 2]}={file}" for number, file in files]
            trained = _cell(start, "train", *inputs, *model, "--method", method)
            output = "--output", SCRATCH / "scores"
            yield [f"`{method}`", trained, _cell(start, "score", scored, *model, *output)]

    header = ["Method", f"`train`, {rows_in(training):,}", f"`score`, {rows_in(scored):,}"]
    show(f"Methods through {launcher}", header, rows())


def through_python(methods: list[str]) -> None:
    """Each method has a session of its own, so the first `fit` also starts its workers."""
    folders = [workload(name) for names in SIZES.values() for name in names]

    def rows() -> Iterator[list[object]]:
        for method in methods:
            cost = cost_of(
                sys.executable, Path(__file__).with_name("python_api.py"), method, *folders
            )
            small, large = json.loads(cost.printed.splitlines()[-1])
            times = (f"{taken:.1f}" for taken in (*small[:2], *large[:2]))
            yield [f"`{method}`", *times, f"{1000 / large[2]:,.0f}", f"{cost.in_all / 1024:.1f}"]

    steps = zip(["fit", "transform"] * 2, folders, strict=True)
    header = [f"`{step}`, {rows_in(folder):,}" for step, folder in steps]
    show("Methods in Python, seconds", ["Method", *header, "`predict`, a second", "GB"], rows())


if __name__ == "__main__":
    networks = [name for name, row in METHODS.items() if "network" in row.sections]
    sections = {"bundled": bundled}
    sections["python-plain"] = partial(through_python, [n for n in METHODS if n not in networks])
    sections["python-networks"] = partial(through_python, networks)
    for size in SIZES:
        sections[f"commands-{size}"] = partial(commands, size)
        sections |= {f"{name}-{size}": partial(through_launcher, name, size) for name in LAUNCHERS}
    main(sections)
