"""A run that can evaluate, store and show itself."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ecp.errors import SettingError
from ecp.notebook.display import summary_html
from ecp.store import folders, run_files
from ecp.store.run import Run
from ecp.wording import count, some

if TYPE_CHECKING:
    import pandas as pd

    from ecp.notebook.result import Result


@dataclass(frozen=True, eq=False, repr=False)
class NotebookRun(Run):
    """A `Run` with `evaluate` and `save`. `from_scores`, `from_models` and `open_run` return one.

    Attributes:
        index: the caller's own names for the rows, in the run's order. A stored run has only `ids`, which are text.
        label_columns: the same for the labels.
    """

    index: "pd.Index | None" = None
    label_columns: "pd.Index | None" = None

    @classmethod
    def of(cls, run: Run, index: "pd.Index | None" = None, label_columns: "pd.Index | None" = None) -> Self:
        """Returns the same run, with these methods."""
        content = {field.name: getattr(run, field.name) for field in fields(Run)}
        return cls(**content, index=index, label_columns=label_columns)

    def evaluate(
        self,
        alpha: float = 0.1,
        guarantee: str | None = None,
        *,
        aggregator: str | None = None,
        models: str | Sequence[str] = (),
        size: int | None = None,
        critical: Mapping[Hashable, float | None] | Sequence[Hashable] = (),
        critical_apart: bool | None = None,
        confidence: float | None = None,
        within: str | None = None,
        false_alarms: float | None = None,
        precision: float | None = None,
        clear: float | None = None,
        plain: bool = False,
        resplit: int = 0,
        resplits: int | None = None,
    ) -> "Result":
        """Calibrates an ensemble and measures it on the test rows, as `ecp evaluate` does.

        What is left out follows the run's default, which its tuning rows chose.

        Args:
            alpha: the miss rate allowed.
            guarantee: `per-label`, `per-case`, `balanced` or `all-labels`.
            aggregator: `mean`, `weighted-mean`, `vote`, `weighted-vote` or `stack`.
            models: the names of the models to combine.
            size: the number of members. By default one for each model.
            critical: labels that also keep a guarantee of their own: names, or `{name: alpha}`.
            critical_apart: hold those labels to their own guarantee only.
            confidence: keep each promise for this share of calibration sets, and not on average.
            within: keep each promise within every value of this metadata column.
            false_alarms: also rule labels in, at this false-alarm rate.
            precision: or rule them in at this precision.
            clear: also clear cases as normal, missing this share of the abnormal ones.
            plain: plain quantiles, which have no guarantee, for the rules in `ecp.thesis`.
            resplit: deal calibration and test rows afresh; 0 is the run's own split.
            resplits: average `metrics` over this many fresh splits. Sets and figures stay those of one split.

        Returns:
            The sets, metrics and figures.

        Examples:
            >>> result = open_run("yeast").evaluate(alpha=0.2, guarantee="per-case")
            >>> result.metrics["promised"], result.sets.shape[1]
            (0.8, 14)
        """
        # Opening a run loads neither pandas nor Plotly.
        from ecp.evaluation.settings_choice import choose_settings
        from ecp.notebook.result import Result
        from ecp.notebook.tables import as_text

        if not isinstance(within, str | None):
            raise SettingError("within is the name of a metadata column. Pass the column itself as the run's metadata.")
        if isinstance(critical, str):
            critical = [critical]
        own_alphas = critical if isinstance(critical, Mapping) else dict.fromkeys(critical)
        settings = choose_settings(
            self,
            guarantee,
            aggregator,
            [models] if isinstance(models, str) else list(dict.fromkeys(models)),
            size,
            list(zip(as_text(list(own_alphas)), own_alphas.values(), strict=True)),
            plain,
            resplit,
            critical_apart=critical_apart,
            confidence=confidence,
            within=within,
            false_alarms=false_alarms,
            precision=precision,
            clear=clear,
        )
        return Result(self, settings, alpha, resplits, self.index, self.label_columns)

    def save(self, name: str | Path, overwrite: bool = False) -> Path:
        """Stores the run, where the dashboard and the command line find it by this name.

        Args:
            name: a name, or a path with a slash in it.
            overwrite: replace a run of that name.

        Returns:
            Its folder.
        """
        folder = folders.target(name)
        with folders.claim(folder, overwrite, kind="run"):
            run_files.save_run(self, folder)
        return folder

    def __repr__(self) -> str:
        sizes = count(len(self.members), "member"), count(self.labels.shape[1], "label"), count(len(self.ids), "row")
        return f"<Run {self.name!r}: {', '.join(sizes)}>"

    def _repr_html_(self) -> str:
        default = self.default
        facts = {
            "Models": some(list(self.titles.values()), 10),
            count(self.labels.shape[1], "label"): some(self.vocabulary.titles, 10),
            "Tuning, calibration and test rows": "; ".join(f"{number:,}" for number in self.counts),
            "Default": f"{default.aggregator} of {some(default.models, 10)}, {default.guarantee}",
            "Metadata": some(list(self.metadata), 10) or "none",
        }
        return summary_html(f"Run {self.name}", [self.credit, *self.provenance.notes], facts)


def open_run(name: str | Path) -> NotebookRun:
    """Opens a stored run.

    Args:
        name: a name that `ecp runs` shows, or the path of a folder.

    Returns:
        The run. Each member's scores are read and verified when they are first used.
    """
    return NotebookRun.of(run_files.open_run(name))
