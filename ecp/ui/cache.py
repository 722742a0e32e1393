"""Results shared by all browser users, keyed on a run's uid and bounded in memory. Small, slow ones stay on disk."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from cachetools import LRUCache, cached

from ecp.datasets.dataset import FINDING
from ecp.evaluation import ablations
from ecp.evaluation.aggregator_choice import without_decisions
from ecp.evaluation.calibrations import Calibrations
from ecp.evaluation.case_tables import Voter
from ecp.evaluation.comparison import Comparison, compared
from ecp.evaluation.evaluation import Evaluation, TunedEnsemble
from ecp.evaluation.held_out import CombinedScores, combining_part
from ecp.evaluation.methods import Curve
from ecp.inference.predictor import Predictor, for_export, from_run, open_predictor
from ecp.store import folders, kept_results
from ecp.store.provenance import InputKind
from ecp.store.records import Json, from_json, to_json
from ecp.store.run import Run
from ecp.store.run_files import open_run
from ecp.store.settings import Settings
from ecp.ui import memory

T = TypeVar("T")
MANY_METHODS = 15
"""About how many a page compares."""
BYTES_A_CELL = 5
"""What an evaluation holds for each test cell: a combined score, and whether it is in its set."""
CODE_VERSION = kept_results.code_version()

_combined: WeakValueDictionary[Hashable, CombinedScores] = WeakValueDictionary()
"""The combined scores that remembered evaluations hold, and count in their own memory."""
_calibrations: WeakValueDictionary[Hashable, Calibrations] = WeakValueDictionary()
"""Likewise their calibrations, which every rate of ruling in shares."""


def remember(run: Run | None, key: Hashable, compute: Callable[[], T]) -> T:
    """Returns the result that is remembered for a run under this key, or else computes and remembers it."""
    return memory.remembered((run and run.uid, key), compute)


def _keep(run: Run, key: Hashable, compute: Callable[[], Json]) -> Json:
    """As `remember`, and on disk too."""
    return remember(run, ("kept", key), partial(kept_results.kept, run.uid, (CODE_VERSION, key), compute))


@cached(LRUCache(32), lock=memory.lock)
def _opened(read: Callable[[Path], Any], folder: Path, _stamp: tuple[int, int]) -> Any:
    """Apart from the results, which would push a run out and so have its files mapped twice."""
    return read(folder)


def _from_folder(folder: Path, read: Callable[[Path], T]) -> T:
    return _opened(read, folder, folders.stamp(folder))


def run_at(folder: Path) -> Run:
    """Opens the run in a folder, once for each content."""
    return _from_folder(folder, _open_run)


def _open_run(folder: Path) -> Run:
    """Also removes the kept results of runs that were replaced, or removed by other means than ecp's."""
    with suppress(OSError):
        contents = (content for run in folders.stored("run").values() for content in run.iterdir())
        kept_results.forget_all_but({content.name for content in contents})
    return open_run(folder)


def predictor_at(folder: Path) -> Predictor:
    """Opens the predictor in a folder, once for each content."""
    return _from_folder(folder, open_predictor)


@cached(LRUCache(8), key=lambda run, settings: (run.uid, run.name, settings), lock=memory.lock, condition=memory.lock)
def predictor_of(run: Run, settings: Settings) -> Predictor:
    """Returns the predictor of one of a run's ensembles, which has not seen the test rows."""
    return from_run(run, settings)


def exported(run: Run, settings: Settings, alpha: float, exploratory: bool) -> Predictor:
    """Returns what `for_export` does, at one of the sidebar's alphas. They all share one tuning and calibration."""
    shared = _exported(run, settings, exploratory)
    parts = {name: getattr(shared, name) for name in ("scorer", "tuning", "calibration", "error_figures")}
    return replace(for_export(run, settings, alpha, exploratory), **parts)


@cached(LRUCache(4), key=lambda run, *others: (run.uid, *others), lock=memory.lock, condition=memory.lock)
def _exported(run: Run, settings: Settings, exploratory: bool) -> Predictor:
    return for_export(run, settings, exploratory=exploratory)


def is_clinical(folder: Path) -> bool:
    """Returns whether a stored run or predictor belongs on the radiology pages. A damaged one does not."""
    return _manifest_passes(folder, _is_clinical)


def _is_clinical(manifest: dict[str, Any]) -> bool:
    return _takes_images(manifest) or manifest["provenance"]["radiology"] or FINDING in manifest["vocabulary"]["kinds"]


def _takes_images(manifest: dict[str, Any]) -> bool:
    return manifest["provenance"]["input_kind"] == InputKind.IMAGE.value


def _manifest_passes(folder: Path, test: Callable[[dict[str, Any]], bool]) -> bool:
    try:
        with folders.reading(folder):
            return test(folders.read(folder)[0])
    except ValueError:
        return False  # the Runs page says what is wrong with it


def evaluation(run: Run, settings: Settings) -> Evaluation:
    """Returns the evaluation of one of the run's ensembles. Another promise on the same members reuses their tuning."""
    return remember(run, settings, partial(_evaluate, run, settings))


def _evaluate(run: Run, settings: Settings) -> Evaluation:
    if settings.clear is not None:
        return evaluation(run, replace(settings, clear=None)).with_triage(settings.clear)
    combining, calibrating = (run.uid, combining_part(settings)), (run.uid, without_decisions(settings))
    shared, calibrations = _combined.get(combining), _calibrations.get(calibrating)
    memory.make_room(_test_cells(run) * (1 if shared or settings.size == 1 else BYTES_A_CELL))
    tuned = TunedEnsemble(run, settings, shared)
    found = tuned.evaluate_for_menus(calibrations)
    _combined[combining], _calibrations[calibrating] = tuned.shared, found.calibrations
    return found


def _one_of_many(run: Run, settings: Settings) -> Evaluation:
    """As `evaluation`, for a page that goes through many. Where they cannot all be remembered, none is."""
    if _test_cells(run) * BYTES_A_CELL * MANY_METHODS <= memory.BUDGET or (run.uid, settings) in memory.results:
        return evaluation(run, settings)
    return TunedEnsemble(run, settings, _combined.get((run.uid, combining_part(settings)))).evaluate()


def _test_cells(run: Run) -> int:
    return run.counts[2] * run.labels.shape[1]


def curve(run: Run, settings: Settings, further: tuple[str, ...] = ()) -> Curve:
    """Returns an ensemble's results at every alpha, with any `further` metrics. They outlast a restart."""

    def measure() -> Json:
        return Curve.of(_one_of_many(run, settings), further).to_json()

    return Curve.from_json(_keep(run, ("curve", settings, further), measure))


def comparison(run: Run, settings: Settings, reference: Settings, alpha: float, comparisons: int) -> Comparison:
    """Returns an ensemble beside a reference, as one of so many `comparisons`. It outlasts a restart."""

    def compare() -> Json:
        own = evaluation(run, reference)
        return to_json(compared(_one_of_many(run, settings), own, alpha, comparisons))

    return from_json(Comparison, _keep(run, ("comparison", settings, reference, alpha, comparisons), compare))


def ablation(run: Run, settings: Settings, alpha: float) -> dict[str, float]:
    """Returns an ensemble's mean metrics over fresh splits, and its seconds. They outlast a restart."""
    return dict(_keep(run, ("ablation", settings, alpha), partial(ablations.measure, run, settings, alpha)))


def voting(run: Run, settings: Settings, alpha: float) -> ablations.Voting:
    """Returns what an ensemble's members achieve by voting, and how alike they are. It outlasts a restart."""

    def vote() -> Json:
        return ablations.voting(evaluation(run, settings), voters(run, settings), alpha).to_json()

    return ablations.Voting.from_json(_keep(run, ("voting", settings, alpha), vote))


def voters(run: Run, settings: Settings) -> list[Voter]:
    """Returns each of an ensemble's members, calibrated by itself."""
    return [
        remember(run, ("voter", one), partial(Voter, run, one))
        for one in map(without_decisions(settings).alone, range(settings.size))
    ]
