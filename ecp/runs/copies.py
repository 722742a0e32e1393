"""Copies of uploaded data. Each is kept as long as a run or a job uses it, and no longer."""

import shutil
import time
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

from ecp.paths import home
from ecp.runs import folders, jobs
from ecp.runs.making import Origin

GRACE = 60
"""Seconds in which a new copy's job may still be starting."""


def keep(origin: Origin, scratch: Path) -> Origin:
    """The origin, with whatever it has in the scratch folder copied under ECP_HOME."""
    folder = home() / "uploads" / uuid4().hex

    def copied(path: Path) -> Path:
        if not path.is_relative_to(scratch):
            return path
        if not (goal := folder / path.relative_to(scratch)).exists():
            shutil.copytree(*((path, goal) if path.is_dir() else (path.parent, goal.parent)), dirs_exist_ok=True)
        return goal

    return replace(
        origin,
        data=copied(origin.data),
        test=origin.test and copied(origin.test),
        scores=tuple(map(copied, origin.scores)),
    )


def drop_unused() -> None:
    if any(job.state == jobs.RUNNING for job in jobs.jobs()):
        return
    manifests = [(folder / folders.MANIFEST).read_bytes() for folder in folders.stored().values()]
    for copy in home().glob("uploads/*"):
        if time.time() - copy.stat().st_mtime > GRACE and not any(
            copy.name.encode() in manifest for manifest in manifests
        ):
            shutil.rmtree(copy, ignore_errors=True)
