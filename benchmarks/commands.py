"""Whole commands, from start to exit, with the peak memory of their processes together."""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil

from benchmarks.simulated import SIZES, cases, stored_run
from benchmarks.timing import show
from ecp.inference.gallery import samples
from ecp.paths import YEAST


def measured(*arguments):
    """The seconds that Python takes with these arguments, and its peak memory in MB."""
    start, most = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            most = max(most, sum(p.memory_info().rss for p in (process, *process.children())))
        time.sleep(0.02)
    assert process.returncode == 0, arguments
    return time.perf_counter() - start, most / 1e6


def run(title, *arguments, **yardsticks):
    took, memory = measured("-m", "ecp", *arguments)
    show(title, took, f"peak {memory:,.0f} MB", **{name: measured("-c", code)[0] for name, code in yardsticks.items()})


def predictions(folder):
    """One image from a cold start, and many rows of one model's scores for 14 labels."""
    run("predict, one image", "predict", "radiology", samples()[0].path, importing_torch="import torch, timm")
    (scores,), labels = cases(400_000, 14, 1)
    names = {"index": pd.Index([f"film-{row}.png" for row in range(len(labels))], name="id")}
    table, truth = (pd.DataFrame(values, **names).add_prefix("finding ") for values in (scores, labels.astype(int)))
    for name, frame in (("model", table[:5000]), ("labels", truth[:5000]), ("new", table)):
        frame.to_csv(folder / f"{name}.csv")
    measured("-m", "ecp", "import", folder / "model.csv", "--labels", folder / "labels.csv", "--out", folder / "run")
    copying = f"import pandas; pandas.read_csv({str(folder / 'new.csv')!r}).to_csv({str(folder / 'copy.csv')!r})"
    for out in (folder / "sets.csv", folder / "sets.json"):
        run(
            f"predict, 400,000 rows to {out.name}",
            "predict",
            folder / "run",
            folder / "new.csv",
            "--out",
            out,
            pandas=copying,
        )
    pd.concat([table.add_prefix(site, axis=0) for site in "abcd"]).to_csv(folder / "more.csv")
    run(
        "predict, four times the rows",
        "predict",
        folder / "run",
        folder / "more.csv",
        "--out",
        folder / "more-sets.csv",
    )


def main(folder):
    run("--help", "--help")
    run("inspect, Yeast", "inspect", YEAST)
    run("train, Yeast", "train", YEAST, "--out", "timed")
    run("evaluate, Yeast", "evaluate", "timed")
    run("evaluate with 50 resplits, Yeast", "evaluate", "timed", "--resplits", 50)
    run("evaluate with a report, Yeast", "evaluate", "timed", "--report", folder / "report.html")
    run("predict, 2,417 rows", "predict", "yeast", YEAST, "--json")
    predictions(folder)
    for name, (counts, width) in SIZES.items():
        scores, labels = cases(sum(counts[1:]), width, 5)
        np.save(folder / "scores.npy", scores), np.save(folder / "labels.npy", labels)
        run(
            f"import, {name}",
            "import",
            folder / "scores.npy",
            "--labels",
            folder / "labels.npy",
            "--out",
            f"imported-{name}",
        )
        measured("-m", "ecp", "export", f"imported-{name}", "--out", f"exported-{name}")
        run(f"check, {name}", "check", f"exported-{name}", folder / "scores.npy", "--labels", folder / "labels.npy")
        run(f"evaluate, {name}", "evaluate", stored_run(name))
        run(f"evaluate with 20 resplits, {name}", "evaluate", name, "--resplits", 20)
        run(f"decide, {name}", "decide", name)
    (features,), labels = cases(24_657, 512, 1)
    pd.concat(
        [pd.DataFrame(features).add_prefix("x"), pd.DataFrame(labels[:, :80]).add_prefix("label_")], axis=1
    ).to_csv(folder / "wide.csv", index=False)
    run("inspect, a CSV file of 24,657 × 592", "inspect", folder / "wide.csv")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
