"""The command lines that make a run and evaluate it."""

import shlex
from dataclasses import asdict
from pathlib import PurePath
from typing import Any

from ecp.runs.run import Run
from ecp.runs.settings import Settings


def flags(**options: Any) -> list[str]:
    """Each value is joined to its option, so that one beginning with a dash stays a value."""
    words = []
    for name, value in options.items():
        for item in value if isinstance(value, list | tuple) else [value]:
            if item is not None and item is not False:
                words.append(f"--{name.replace('_', '-')}" + ("" if item is True else f"={item}"))
    return words


def making_arguments(origin: dict[str, Any], out: str, **options: Any) -> list[str]:
    """For `ecp train` or `ecp import`, from an origin as it is stored."""
    reading = origin["options"]
    if origin["scores"]:
        files = flags(**reading | {"labels": origin["data"], "label_columns": reading["labels"]})
        return ["import", *origin["scores"], *files, *flags(out=out, **options)]
    return ["train", origin["data"], *flags(**reading, test=origin["test"], out=out, **options)]


def reproduction(run: Run, settings: Settings, alpha: float) -> list[str]:
    """Files are given by name alone, so a shared report shows no folder of this machine."""
    commands, origin = [], run.about.get("origin")
    if origin:
        origin = origin | {"data": _name(origin["data"]), "test": origin["test"] and _name(origin["test"])}
        origin["scores"] = [_name(file) for file in origin["scores"]]
        commands.append(making_arguments(origin, run.name, seed=run.about["seed"], **_training(run)))
    chosen = asdict(settings) | {"models": ",".join(settings.models), "skip": None, "split": None}
    chosen["critical"] = [label if own is None else f"{label}={own}" for label, own in settings.critical]
    if (settings.guarantee, settings.critical) == (run.default.guarantee, run.default.critical):
        chosen |= {"guarantee": None, "critical": None}
    commands.append(["evaluate", run.name, *flags(alpha=alpha, **chosen, resplit=settings.split or None)])
    return [shlex.join(["ecp", *command]) for command in commands]


def _name(path: str) -> str:
    name = PurePath(path).name
    return f"./{name}" if name.startswith("-") else name


def _training(run: Run) -> dict[str, Any]:
    if not (plan := run.about.get("plan")):
        return {}
    options = {"models": ",".join(run.titles), "copies": 1 + max(member.copy for member in run.members)}
    if run.encoders:
        recipe = plan["recipe"]
        options |= {
            "encoders": ",".join(plan["encoders"]),
            "epochs": recipe["epochs"],
            "thesis_recipe": recipe["thesis"],
        }
        options |= {"focus": recipe["focus"], "phases": recipe["phases"]} if recipe["focus"] else {}
    return options
