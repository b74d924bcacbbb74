"""Every command and method, through each interface, with peak memory. See docs/timings.md."""

import json
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from harness import SCRATCH, SPAMSPARK, SUBMIT, cost_of, main, show
from workloads import rows_in, workload

import spamspark
from spamspark.methods.table import METHODS

LAUNCHERS = {"spamspark": SPAMSPARK, "submit.sh": SUBMIT}
# What is trained on and what is scored. Commands use the second for both.
SIZES = {"small": ("mixed 1,000", "mixed 1,000"), "large": ("mixed", "mixed x5")}
NETWORKS = [name for name, row in METHODS.items() if "network" in row.sections]
RECURRENT = [name for name in NETWORKS if name == "rnn" or name.endswith("lstm")]
GROUPS = {
    "plain": [name for name in METHODS if name not in NETWORKS],
    "feedforward": [name for name in NETWORKS if name not in RECURRENT],
    "recurrent": RECURRENT,
}


def _cell(launcher: Path, arguments: Sequence[object]) -> str:
    cost = cost_of(launcher, *arguments)
    return f"{cost.seconds:.1f} s, {cost.in_all / 1024:.1f} GB"


def _commands(source: Path, folder: Path) -> Iterator[tuple[object, ...]]:
    """Each is run before the next is asked for, in an order in which it finds what it needs."""
    model, registry = ("--model", folder / "model"), ("--registry", folder / "registry")

    def to(name: str) -> tuple[object, ...]:
        return "--output", folder / name

    yield "train", source, *model
    yield "score", source, *model, *to("scores")
    yield "evaluate", source, *model
    yield "predict", *model, "--file", min(source.glob("*.parquet"))
    yield "ingest", source, *to("parsed")
    yield "explore", source, *to("explored")
    yield "tokens", source, "--database", folder / "tokens"
    yield "compare", source, *to("compared")
    yield "demo", source, *to("demo")
    yield "pipeline", source, *to("pipeline")
    yield "watch", source, *model, *to("live"), "--once"
    yield "promote", source, *model, *registry, "--max-fpr", 0.5
    yield "history", *registry
    yield "rollback", *registry, "--to", spamspark.load(str(folder / "model")).model_id


def commands(size: str) -> None:
    source = workload(SIZES[size][1])
    plans = (_commands(source, SCRATCH / size / name) for name in LAUNCHERS)
    rows = (
        [f"`{lines[0][0]}`", *map(_cell, LAUNCHERS.values(), lines)]
        for lines in zip(*plans, strict=True)
    )
    show(f"Commands on {rows_in(source):,} messages", ["Command", *LAUNCHERS], rows)


def bundled() -> None:
    """The commands that need no input."""
    output, model = ("--output", SCRATCH / "demo"), ("--model", SCRATCH / "demo")
    plan = {"demo": output, "predict": (*model, "a free prize"), "settings": (), "datasets": ()}
    plan["pipeline"] = "--output", SCRATCH / "pipeline"
    rows = (
        [f"`{name}`", *(_cell(start, [name, *arguments]) for start in LAUNCHERS.values())]
        for name, arguments in plan.items()
    )
    show("On the bundled sample", ["Command", *LAUNCHERS], rows)


def _header(*steps: str) -> list[str]:
    named = (pair for names in SIZES.values() for pair in zip(steps, names, strict=True))
    return [f"`{step}`, {rows_in(workload(name)):,}" for step, name in named]


def through_launcher(launcher: str, methods: list[str]) -> None:
    start, model = LAUNCHERS[launcher], ("--model", SCRATCH / "model")
    pairs = [tuple(map(workload, names)) for names in SIZES.values()]

    def cells(method: str) -> Iterator[str]:
        for training, scored in pairs:
            inputs = [training]
            if method == "joint-lstm":
                files = enumerate(sorted(training.glob("*.parquet")))
                inputs = [f"{('spam', 'fraud')[number % 2]}={file}" for number, file in files]
            yield _cell(start, ["train", *inputs, *model, "--method", method])
            yield _cell(start, ["score", scored, *model, "--output", SCRATCH / "scores"])

    rows = ([f"`{method}`", *cells(method)] for method in methods)
    show(f"Methods through {launcher}", ["Method", *_header("train", "score")], rows)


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

    header = ["Method", *_header("fit", "transform"), "`predict`, a second", "GB"]
    show("Methods in Python, seconds", header, rows())


if __name__ == "__main__":
    sections = {"bundled": bundled} | {f"commands-{one}": partial(commands, one) for one in SIZES}
    for group, methods in GROUPS.items():
        sections[f"python-{group}"] = partial(through_python, methods)
        for name in LAUNCHERS:
            sections[f"{name}-{group}"] = partial(through_launcher, name, methods)
    main(sections)
