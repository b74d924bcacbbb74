"""Rules, explanations, evasion, reports and large inputs. See docs/benchmarks.md."""

import ipaddress
import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from harness import SCRATCH, SUBMIT, called, main, model_of, run, seconds, show, table, unpacked
from workloads import enron, rows_in, workload, written

OUTPUT = SCRATCH / "scores"


def linked(source: Path, copies: int) -> Path:
    (folder := SCRATCH / f"{source.name} x{copies}").mkdir()
    for copy in range(copies):
        (folder / f"copy{copy}").symlink_to(source)
    return folder


def million_addresses() -> Path:
    """Nine in ten are IPv4. One in twenty is a network, of any of nine sizes."""
    random = np.random.default_rng(0)
    lines = [str(ipaddress.IPv4Address(n)) for n in random.integers(2**32, size=900_000).tolist()]
    lines[:50_000] = [f"{line}/{22 + n % 9}" for n, line in enumerate(lines[:50_000])]
    lines += (str(ipaddress.IPv6Address(random.bytes(16))) for _ in range(100_000))
    (path := SCRATCH / "million.txt").write_text("\n".join(lines))
    return path


def options() -> None:
    choices = [[], ["--blocklist", million_addresses()], ["--explain"]]
    mail = unpacked("spamassassin")
    sources = {
        "long": (workload("long"), workload("enron")),
        "short": (workload("short"), workload("sms")),
    }
    sources["raw mail x 10"] = linked(mail, 10), mail

    def rows() -> Iterator[list[object]]:
        for name, (source, training) in sources.items():
            score = partial(called, "score", "--model", model_of(training), "--output", OUTPUT)
            for chosen in choices:
                score(training, *chosen)
            times = [[seconds(partial(score, source, *own)) for own in choices] for _ in range(2)]
            plain, *others = np.min(times, axis=0)
            yield [name, f"{plain:.1f}", *(f"{own:.1f} ({own / plain:.2f}x)" for own in others)]

    show("`score`, warm, seconds", ["Input", "Alone", "A million addresses", "`--explain`"], rows())


def _cluster_score(source: Path) -> dict:
    cluster = "--master", "local-cluster[2,1,2048]", "--conf", "spark.executor.memory=2g"
    model = "--model", model_of(workload("enron"))
    return json.loads(run(SUBMIT, *cluster, "score", source, *model, "--output", OUTPUT, "--json"))


def scale() -> None:
    done = [_cluster_score(source) for source in (workload("long"), linked(workload("long"), 10))]
    rows = (
        [
            f"{own['messages']:,}",
            f"{own['seconds']:.0f}",
            f"{own['seconds'] / done[0]['seconds']:.1f}x",
        ]
        for own in done
    )
    show("`submit.sh score` on two executors of 2 GB", ["Messages", "Seconds", "Growth"], rows)


def long_messages() -> None:
    """Each is 1 MB of real mail of one class. The heap is 2 GB."""
    texts = [" ".join(enron().filter(pc.field("label") == n)["text"].to_pylist()) for n in (0, 1)]
    (folder := SCRATCH / "megabytes").mkdir()
    for file in range(4):
        numbers = range(file * 600, (file + 1) * 600)
        messages = {
            "text": [texts[n % 2][n * 5000 :][: 2**20] for n in numbers],
            "label": [n % 2 for n in numbers],
        }
        pq.write_table(pa.table(messages), folder / f"{file}.parquet")
    # They overlap, so they are one campaign, and training gets messages that do not.
    random, pools = np.random.default_rng(0), [np.array(text.split(), object) for text in texts]
    drawn = [" ".join(random.choice(pools[n % 2], 250_000))[: 2**20] for n in range(300)]
    labelled = written("drawn", pa.table({"text": drawn, "label": [n % 2 for n in range(300)]}), 1)
    model = "--model", model_of(workload("enron"))
    jobs = {
        "`score`": ("score", folder, *model, "--output", OUTPUT),
        "`ingest`": ("ingest", folder, "--output", SCRATCH / "parsed"),
        "`train`": ("train", labelled, "--model", SCRATCH / "trained"),
        "`explore`": ("explore", labelled, "--output", SCRATCH / "explored"),
    }

    def row(name: str) -> list[object]:
        done = []
        taken = seconds(lambda: done.append(called(*jobs[name])))
        return [name, f"{done[0]['messages']:,}", f"{taken:.0f}"]

    show("Messages of 1 MB", ["Command", "Messages", "Seconds"], map(row, jobs))


def evasion() -> None:
    """Each fold is tested on a model, and a token database, of the other four."""
    for name in ("sms", "enron"):
        found = []
        for fold in range(5):
            parts = {"train": pc.field("fold") != fold, "test": pc.field("fold") == fold}
            train, test = (
                written(f"{name}-{part}-{fold}", table(name).filter(rows), 1)
                for part, rows in parts.items()
            )
            called("tokens", train, "--database", database := SCRATCH / f"tokens-{name}-{fold}")
            found.append(
                called(
                    "evaluate", test, "--model", model_of(train), "--evasion", "--tokens", database
                )
            )
        sizes = {
            n: [own[right] + own[wrong] for own in found]
            for n, right, wrong in ((0, "tn", "fp"), (1, "tp", "fn"))
        }

        def cells(how: str) -> Iterator[str]:
            for figure, label in (
                ("recall", 1),
                ("fpr", 0),
                ("spam_caught", 1),
                ("ham_flagged", 0),
            ):
                shares = [own["evasion"][how][figure] for own in found]  # noqa: B023
                yield f"{np.average(shares, weights=sizes[label]):.2%}"  # noqa: B023

        header = ["Disguise", "Recall at 0.5", "Ham over 0.5", "Spam caught", "Ham flagged"]
        show(f"Evasion on {name}", header, ([how, *cells(how)] for how in found[0]["evasion"]))
        rules = [own["detectors"]["tokens"] for own in found]
        print("\nThe token rule:", {key: sum(own[key] for own in rules) for key in rules[0]})


def reports() -> None:
    source, page = workload("enron x10"), SCRATCH / "report.html"
    model, folder = ("--model", model_of(workload("enron"))), SCRATCH / "out"
    jobs = {
        "evaluate": (*model, "--report", page),
        "score": (*model, "--output", folder / "score", "--report", page),
        "explore": ("--output", folder / "explore"),
        "compare": ("--output", folder / "compare"),
        "watch": (*model, "--output", folder / "watch", "--once"),
    }

    def row(name: str) -> list[object]:
        done = []
        taken = seconds(lambda: done.append(called(name, source, *jobs[name])))
        return [f"`{name}`", f"{taken:.0f}", f"{Path(done[0]['report']).stat().st_size / 1000:.0f}"]

    show(f"Reports on {rows_in(source):,} messages", ["Command", "Seconds", "kB"], map(row, jobs))


def campaigns() -> None:
    """One real pitch, to a different made-up name each time."""
    pitch = next(
        text
        for text in enron().filter(pc.field("label") == 1)["text"].to_pylist()
        if 400 < len(text) < 500
    )

    def row(size: int) -> list[object]:
        names = np.random.default_rng(0).integers(97, 123, (size, 8), np.uint8).view("S8")[:, 0]
        texts = pc.binary_join_element_wise("dear", pa.array(names).cast(pa.string()), pitch, " ")
        source = written(f"campaign {size}", pa.table({"text": texts}), 10)
        arguments = (
            source,
            "--model",
            model_of(workload("enron")),
            "--output",
            OUTPUT,
            "--campaigns",
        )
        taken = seconds(partial(called, "score", *arguments))
        return [f"{size:,}", len(pc.unique(pq.read_table(OUTPUT)["campaign_id"])), f"{taken:.0f}"]

    model_of(workload("enron"))
    show(
        "`score --campaigns`",
        ["Near-copies", "Campaigns found", "Seconds"],
        map(row, (100_000, 1_000_000)),
    )


if __name__ == "__main__":
    sections = options, scale, long_messages, evasion, reports, campaigns
    main({section.__name__.replace("_", "-"): section for section in sections})
