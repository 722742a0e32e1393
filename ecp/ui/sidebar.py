"""The controls that pages share. The link holds each of them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import streamlit as st

from ecp.conformal.guarantees import GUARANTEES
from ecp.evaluation.aggregator_choice import COMBINERS, takes_any_promise, with_possible_promise
from ecp.evaluation.calibrations import FALSE_ALARM_RATES, PRECISIONS
from ecp.evaluation.evaluation import ALPHAS
from ecp.evaluation.statement import promise
from ecp.store import folders
from ecp.store.run import Run
from ecp.store.settings import Settings
from ecp.thesis.forms import ThesisEnsemble
from ecp.ui import cache, link
from ecp.ui.text import THESIS_SOURCE, plain
from ecp.ui.view import View
from ecp.wording import count, percent

FIRST_RUNS = ("chexnet", "chest-xray")
"""The dashboard opens on the first of these that is stored."""
ALPHA, MAX_SIZE, MAX_SPLIT = 0.1, 10, 9999
CRITICAL_ALPHAS = (0.005, 0.01, 0.02, 0.05, 0.1)
PROMISES = ("confidence", "within", "false_alarms", "precision", "clear")
"""The settings whose controls have their name as key, and None as "off"."""
state = st.session_state


def draw() -> View:
    """Draws the sidebar, and returns what it has chosen."""
    with st.sidebar:
        run = _dataset()
        models, size = _members(run)
        aggregator = st.selectbox(
            "Aggregator",
            list(COMBINERS),
            help=f"How members are combined. {THESIS_SOURCE}\n\n"
            + "\n".join(f"- **{n}**: {text}" for n, text in COMBINERS.items()),
            **link.choice("aggregator", COMBINERS, default=run.default.aggregator),
        )
        thesis = not takes_any_promise(aggregator)
        plain_quantiles = thesis and st.toggle(
            "Plain quantiles", help="As in the thesis. They void the guarantee.", **link.flag("plain")
        )
        guarantee = _guarantee(run, thesis)
        also = st.empty()
        alpha = st.select_slider(
            "Miss rate allowed, α",
            ALPHAS,
            format_func="{:g}".format,
            help="0.1 aims at 90% coverage. A smaller α misses less and gives larger sets.",
            **link.choice("alpha", ALPHAS, "{:g}".format, ALPHA),
        )
        with st.expander("More settings"):
            critical = _critical(run, thesis)
            apart = st.toggle(
                "Only their own guarantee",
                disabled=not critical,
                help="The main guarantee is then about the other labels, among themselves.",
                **_unless(thesis, link.flag("critical_apart", run.default.critical_apart)),
            )
            promises = _promises(run, thesis)
            split = st.number_input(
                "Calibration/test split",
                0,
                MAX_SPLIT,
                disabled=run.prescribed,
                help="0 is the run's own split. Any other number deals the held-out cases afresh.",
                **link.number("split", 0, 0, MAX_SPLIT),
            )
            exploratory = st.checkbox(
                "Mark as exploratory", help="Set when you adopt settings from a chart.", **link.flag("exploratory")
            )
            st.button("Back to the defaults", on_click=_reset, help="The settings that this run was stored with.")
    settings = Settings(models, size, aggregator, guarantee, critical, plain_quantiles, split)
    settings = replace(settings, critical_apart=apart and bool(critical), **promises)
    view = View(run, with_possible_promise(settings), alpha)
    if in_use := _more_settings_in_use(view.settings):
        also.caption(f"Also {in_use}: see More settings.")
    elif thesis and any(state[name] for name in (*PROMISES, "critical")):
        also.caption("The thesis's forms take no further promises, so those under More settings are off.")
    _warn(view, exploratory)
    return view


def switch(name: str) -> None:
    """Turns to another run, with its defaults. Call it from a callback, or on a page without the sidebar."""
    state["run"] = name
    _reset()


def offer(name: str, title: str) -> None:
    """Shows a button that turns to another run, if that is stored."""
    if name in folders.stored("run") and name != state["run"]:
        st.button(
            title,
            on_click=switch,
            args=[name],
            help=f"Turns to the run {name}.",
            icon=":material/arrow_forward:",
            type="tertiary",
        )


def adopt(settings: Settings, alpha: float, exploratory: bool = True) -> None:
    """Sets the controls. Call it from a callback."""
    state.update(models=list(settings.models), size=settings.size, aggregator=settings.aggregator)
    state.update(guarantee=settings.guarantee, plain=settings.plain, alpha=alpha, exploratory=exploratory)
    label_ids = cache.run_at(folders.stored()[state["run"]]).vocabulary.ids
    state["critical"] = [label_ids.index(label) for label, _ in settings.critical]
    state["critical_alpha"] = next((own for _, own in settings.critical), None)
    state.update(split=settings.split, critical_apart=settings.critical_apart)
    state.update({name: getattr(settings, name) for name in PROMISES})


def _reset() -> None:
    try:
        run = cache.run_at(folders.stored()[state["run"]])
    except (ValueError, KeyError):
        return  # `draw` reports it
    adopt(run.default, ALPHA, exploratory=False)
    state["settings_of"] = state["run"]
    state.update(label=None, case=None)


def _dataset() -> Run:
    runs = folders.stored("run")
    names = [*(name for name in FIRST_RUNS if name in runs), *(name for name in runs if name not in FIRST_RUNS)]
    explanation = "A stored run: the scores that trained models gave to cases they had not seen."
    name = st.selectbox("Dataset", names, help=explanation, **link.choice("run", names, always=True))
    if state.setdefault("settings_of", name) != name:  # another was chosen, or this one was renamed or deleted
        _reset()
    return cache.run_at(runs[name])


def _members(run: Run) -> tuple[tuple[str, ...], int]:
    def one_of_each() -> None:
        state["size"] = max(len(state["models"]), 1)

    def title(model: str) -> str:
        return run.titles.get(model, model)

    offered = [*run.default.models, *(model for model in run.titles if model not in run.default.models)]
    chosen = st.pills(
        "Base models",
        offered,
        selection_mode="multi",
        format_func=lambda model: plain(title(model)),
        size="small",
        on_change=one_of_each,
        help="One model gives a homogeneous ensemble of bootstrap copies; several give a heterogeneous one.",
        **link.choices("models", offered, title, run.default.models),
    )
    models = tuple(chosen) or run.default.models
    if not chosen:
        st.caption("None chosen, so the run's default models are in use.")
    most = min(len(run.available(models)), max(MAX_SIZE, len(models)))
    size = st.slider(
        "Ensemble size",
        1,
        max(most, 2),
        disabled=most == 1,
        help="The models take turns, each adding its next copy. `ecp train --copies 10` stores ten of each.",
        **link.number("size", run.default.size, 1, max(most, 2)),
    )
    if size < len(models):
        st.caption("In use: " + plain(", ".join(run.titles[model] for model in models[:size])))
    return models, min(size, most)


def _unless(thesis: bool, held: dict[str, Any]) -> dict[str, Any]:
    """Unties a control that the thesis's forms ignore. It then shows what is in use, and the choice is kept."""
    return {} if thesis else held


def _guarantee(run: Run, thesis: bool) -> str:
    promises = "\n".join(f"- **{name}**: {promise(name, kind.target(ALPHA))}" for name, kind in GUARANTEES.items())
    if run.single_label:
        aliases = [
            f"{name} is *{kind.single_label_name}*" for name, kind in GUARANTEES.items() if kind.single_label_name
        ]
        promises += f"\n\nWhere each case has one class, {' and '.join(aliases)}."
    held = link.choice("guarantee", GUARANTEES, default=run.default.guarantee)
    return st.selectbox(
        "Guarantee",
        [ThesisEnsemble.guarantee] if thesis else list(GUARANTEES),
        disabled=thesis,
        help=f"What is promised, here at α = {ALPHA}. The thesis's forms are always per-label.\n\n{promises}",
        **_unless(thesis, held),
    )


def _critical_columns(run: Run) -> list[int]:
    return [run.vocabulary.ids.index(label) for label, _ in run.default.critical]


def _critical(run: Run, thesis: bool) -> tuple[tuple[str, float | None], ...]:
    every_column, title = range(len(run.vocabulary.ids)), run.vocabulary.titles.__getitem__
    columns = st.multiselect(
        "Critical labels",
        every_column,
        format_func=title,
        disabled=thesis,
        help="Each of these also keeps a per-label guarantee of its own, on top of the main one.",
        **_unless(thesis, link.choices("critical", every_column, title, _critical_columns(run))),
    )
    alpha = st.selectbox(
        "Their α",
        CRITICAL_ALPHAS,
        None,
        placeholder="The same as the main α",
        disabled=thesis or not columns,
        help="The miss rate allowed for each critical label.",
        **_unless(thesis, link.choice("critical_alpha", [None, *CRITICAL_ALPHAS])),
    )
    return tuple((run.vocabulary.ids[column], alpha) for column in columns)


def _promises(run: Run, thesis: bool) -> dict[str, Any]:
    """Draws the controls of `PROMISES`, and returns their values by name."""

    def choose(name: str, title: str, options: Sequence[Any], off: str, explanation: str, instead_of: str = "") -> Any:
        text = str if name == "within" else percent
        return st.selectbox(
            title,
            options,
            None,
            text,
            placeholder=off,
            disabled=thesis or not options,
            help=explanation,
            on_change=state.update if instead_of else None,
            kwargs={instead_of: None},
            **_unless(thesis, link.choice(name, [None, *options], text)),
        )

    return {
        "confidence": choose(
            "confidence",
            "Confidence",
            (0.8, 0.9, 0.95, 0.99),
            "None: on average",
            "The share of calibration sets for which each promise holds. It is for each one alone, not all at once.",
        ),
        "within": choose(
            "within",
            "Promise within each",
            run.strata_columns,
            "All cases together",
            "Calibrates each value of a metadata column by itself, such as each view or sex.",
        ),
        "false_alarms": choose(
            "false_alarms",
            "Rule in, at a false-alarm rate",
            FALSE_ALARM_RATES,
            "Off",
            "An absent label is ruled in at most this often.",
            instead_of="precision",
        ),
        "precision": choose(
            "precision",
            "Rule in, at a precision",
            PRECISIONS,
            "Off",
            "A ruled-in label is true at least this often. It replaces the false-alarm rate.",
            instead_of="false_alarms",
        ),
        "clear": choose(
            "clear",
            "Clear as normal, missing",
            (0.01, 0.02, 0.05, 0.1, 0.2),
            "Off",
            "At most this share of abnormal cases is cleared as normal.",
        ),
    }


def _more_settings_in_use(settings: Settings) -> str:
    """Lists what the closed "More settings" would hide."""
    in_use = [
        settings.critical and f"per-label for {count(len(settings.critical), 'critical label')}",
        settings.confidence and f"with {percent(settings.confidence)} confidence",
        settings.within and f"within each {plain(settings.within)}",
        (settings.false_alarms or settings.precision) and "ruling in",
        settings.clear and "triage",
    ]
    return ", ".join(str(words) for words in in_use if words)


def _warn(view: View, exploratory: bool) -> None:
    notes = st.container()
    if not takes_any_promise(view.settings.aggregator) and not view.evaluation.has_full_guarantee(view.alpha):
        bound = view.evaluation.promised(view.alpha)
        real = f"is only sure to cover **{percent(bound)}**" if bound else "has **no guarantee**"
        notes.warning(f"This is the thesis's form. It aims at {percent(view.aim)} but {real}. {THESIS_SOURCE}")
    if exploratory:
        notes.info("Exploratory: these settings were picked from test results, so their figures may flatter them.")
