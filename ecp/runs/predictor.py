"""A predictor: members' weights, calibration tables and summary figures, with no row, id or image."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from ecp.conformal.arrays import Bools, Floats, Params, unnest
from ecp.conformal.ensemble import ConformalEnsemble
from ecp.conformal.grouped import GroupedEnsemble
from ecp.conformal.guarantees import GUARANTEES
from ecp.conformal.inputs import check_alpha
from ecp.conformal.multi_input import majority_of
from ecp.conformal.stacking import stack
from ecp.conformal.table import Table
from ecp.datasets.dataset import Feature, Vocabulary
from ecp.runs import calibration, folders
from ecp.runs.evaluation import Evaluation, Tuned
from ecp.runs.prediction import Outputs, Prediction
from ecp.runs.run import Run
from ecp.runs.settings import Settings, guarantee_name
from ecp.runs.storage import open_run, read_arrays, write_arrays

SHAREABLE = ("data", "credit", "seed", "versions", "training_rows", "imported")


@dataclass(frozen=True, eq=False)
class Predictor:
    name: str
    vocabulary: Vocabulary
    models: list[str]
    """Each member's model."""
    titles: list[str]
    default: Settings
    columns: list[Feature]
    encoders: dict[str, int]
    about: dict[str, Any]
    arrays: Mapping[str, Callable[[], Params]]
    uid: str = field(default_factory=lambda: uuid4().hex)

    @classmethod
    def of(cls, evaluation: Evaluation) -> "Predictor":
        """Calibrated on the evaluation's calibration rows. Its test rows give only the summary figures."""
        run, settings = evaluation.run, evaluation.settings
        if settings.thesis:
            raise ValueError("The thesis's forms are for comparison only. Choose another aggregator to predict with.")
        places = run.pick(settings)
        arrays = {f"member-{m}": run.arrays[f"member-{p}"] for m, p in enumerate(places) if f"member-{p}" in run.arrays}
        arrays["figures"] = partial(calibration.figures, evaluation)
        arrays["probability"] = partial(calibration.to_probability, evaluation)
        for guarantee in (None, *GUARANTEES):
            arrays[f"calibration-{guarantee or 'default'}"] = partial(calibration.tables, evaluation, guarantee)
        if "novelty" in run.arrays:
            arrays["novelty"] = partial(calibration.novelty, evaluation)
        about = {key: run.about[key] for key in SHAREABLE if key in run.about}
        about |= {
            "counts": run.counts,
            "radiology": run.radiology,
            "grouped": run.groups is not None,
            "joined": len(run.about.get("plan", {}).get("encoders", ())),
        }
        models, titles = [run.members[place].model for place in places], [run.title(place) for place in places]
        once = {name: cache(load) for name, load in arrays.items()}
        return cls(run.name, run.vocabulary, models, titles, settings, run.columns, run.encoders, about, once)

    @property
    def has_weights(self) -> bool:
        return all(f"member-{place}" in self.arrays for place in range(len(self.models)))

    def predict(
        self, *inputs: Any, alpha: float = 0.1, guarantee: str | None = None, cases: Sequence[Any] | str | bool = False
    ) -> Prediction:
        """Sets for image files or folders, a table or data frame of features, or imported members' scores.

        `cases` joins inputs into cases: True for one case, a table's column, or one name for each input.
        """
        from ecp.runs.applying import apply

        self.settings(guarantee), check_alpha(alpha)  # refused before the slow part
        outputs = apply(self, inputs, cases if isinstance(cases, str) else None)
        names = (
            outputs.cases
            if isinstance(cases, str)
            else [" + ".join(outputs.names)] * len(outputs.names)
            if cases is True
            else cases
        )
        return self.decide(outputs, alpha, guarantee, [str(name) for name in names] if names else None)

    def settings(self, guarantee: str | None) -> Settings:
        """A guarantee that is asked for applies to every label."""
        return replace(self.default, guarantee=guarantee_name(guarantee), critical=()) if guarantee else self.default

    def decide(
        self, outputs: Outputs, alpha: float, guarantee: str | None = None, cases: list[str] | None = None
    ) -> Prediction:
        settings = self.settings(guarantee)
        state = self.arrays[f"calibration-{settings.guarantee if guarantee else 'default'}"]()
        model = self._model(settings, unnest("rows", state))
        combined, to_probability = model.combine(outputs.scores), self.arrays["probability"]()
        single = Prediction(
            self.vocabulary,
            outputs.names,
            model.sets_combined(combined, alpha),
            np.broadcast_to(model.cannot_rule_out(alpha), combined.shape),
            stack(outputs.scores, to_probability) if to_probability else self._usual.combine(outputs.scores),
            self._unfamiliar(outputs.distances),
            alpha,
            settings,
            self.about["radiology"],
        )
        return single if cases is None else self._joined(single, combined, state, cases)

    def cannot_rule_out(self, alpha: float) -> Bools:
        return self._usual.cannot_rule_out(alpha)

    @property
    def _usual(self) -> ConformalEnsemble:
        return self._model(self.default, unnest("rows", self.arrays["calibration-default"]()))

    @property
    def false_alarm_rate(self) -> float | None:
        """The share of familiar inputs that may be called unfamiliar."""
        return self.arrays["novelty"]()["rate"].item() if "novelty" in self.arrays else None

    def save(self, folder: Path) -> None:
        """Call under `folders.claim`."""
        manifest = {
            "kind": "predictor",
            "uid": uuid4().hex,
            "vocabulary": asdict(self.vocabulary),
            "models": self.models,
            "titles": self.titles,
            "default": asdict(self.default),
            "columns": [asdict(column) for column in self.columns],
            "encoders": self.encoders,
            "about": self.about,
        }
        folders.write(folder, manifest, lambda content: write_arrays(content, self.arrays))

    def _model(self, settings: Settings, state: Params) -> ConformalEnsemble:
        model = settings.build(self.vocabulary.ids)
        assert isinstance(model, ConformalEnsemble)
        return model.restored(state)

    def _unfamiliar(self, distances: Floats | None) -> Any:
        if distances is None:
            return None
        novelty = self.arrays["novelty"]()
        return Table(**unnest("table", novelty)).p_values(-distances[:, None])[:, 0] <= novelty["rate"].item()

    def _joined(self, single: Prediction, combined: Floats, state: Params, cases: list[str]) -> Prediction:
        """Inputs of one case are alike, so this takes a rule that allows for any dependence."""
        if len(cases) != len(combined):
            raise ValueError(
                f"There must be one case name for each of the {len(combined):,} inputs, not {len(cases):,}."
            )
        members: dict[str, list[int]] = {}
        for row, case in enumerate(cases):
            members.setdefault(case, []).append(row)
        settings, alpha, groups = single.settings, single.alpha, list(members.values())
        if unnest("groups", state):
            grouped = GroupedEnsemble()
            grouped.ranker.restored(unnest("ranks", state))
            grouped.model = self._model(replace(settings, aggregator="mean"), unnest("groups", state))
            sets = grouped.predict_sets([combined[rows] for rows in groups], alpha)
            always, rule = np.broadcast_to(grouped.model.cannot_rule_out(alpha), sets.shape), "calibrated on groups"
        else:
            halved = tuple((label, own and own / 2) for label, own in settings.critical)
            strict = self._model(replace(settings, critical=halved), unnest("rows", state))
            votes, never = strict.sets_combined(combined, alpha / 2), strict.cannot_rule_out(alpha / 2)
            sets = np.array([majority_of(votes[rows]) if len(rows) > 1 else single.sets[rows[0]] for rows in groups])
            always, rule = np.array([never if len(rows) > 1 else single.always[0] for rows in groups]), "majority"
        odd = None if single.unfamiliar is None else np.array([single.unfamiliar[rows].any() for rows in groups])
        probabilities = np.array([single.probabilities[rows].mean(axis=0) for rows in groups])
        return replace(
            single,
            inputs=list(members),
            sets=sets,
            always=always,
            probabilities=probabilities,
            unfamiliar=odd,
            rule=rule,
        )


def from_run(run: Run, settings: Settings | None = None) -> Predictor:
    return Predictor.of(Tuned(run, settings or run.default).evaluate())


def open_predictor(name: str | Path) -> Predictor:
    """A stored predictor, or that of a run's default ensemble, by name or path."""
    folder = folders.locate(name)
    manifest, content = folders.read(folder)
    if manifest["kind"] == "run":
        return from_run(open_run(folder))
    with folders.reading(folder):
        return Predictor(
            folder.name,
            Vocabulary(**manifest["vocabulary"]),
            manifest["models"],
            manifest["titles"],
            Settings.from_json(manifest["default"]),
            [Feature(**column) for column in manifest["columns"]],
            manifest["encoders"],
            manifest["about"],
            {name: cache(load) for name, load in read_arrays(content).items()},
            manifest["uid"],
        )
