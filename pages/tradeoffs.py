"""Which method gives the shortest sets for its coverage, and what each guarantee costs."""

from functools import partial

import plotly.graph_objects as go
import streamlit as st

from ecp.conformal.guarantees import GUARANTEES
from ecp.evaluation.aggregator_choice import takes_any_promise, with_aggregator
from ecp.evaluation.guarantee_choice import guarantee_choices
from ecp.evaluation.guarantee_costs import GuaranteeCost, cost_table, describe_costs
from ecp.evaluation.methods import Curve, Tradeoff, methods_to_compare, shortest_guaranteed, tradeoff_table
from ecp.figures.tradeoffs import equal_coverage_chart, front_chart, guarantees_chart
from ecp.metrics.sets import TITLES
from ecp.store.settings import Settings
from ecp.ui import cache, link, sidebar
from ecp.ui.text import THESIS_SOURCE, plain
from ecp.ui.topics import pick_topic
from ecp.ui.view import answer, chart, current, gather, table
from ecp.wording import percent

SHOWN_ALPHAS = (0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.25, 0.3)
CLICK = "Click a point to adopt its settings and its α, which marks them as exploratory."

view = current()
run, alpha, metric = view.run, view.alpha, view.metric
alphas = sorted({alpha, *SHOWN_ALPHAS})


def adopt(curves: list[Curve], place: int, chosen_alpha: float) -> None:
    """Sets the sidebar to a clicked point's settings and alpha."""
    sidebar.adopt(curves[int(place)].settings, chosen_alpha)


def coverage_front(curves: list[Curve], marked: int | None = None) -> go.Figure:
    """Draws the promised coverage against set size, for the methods measured so far."""
    return front_chart(curves, Tradeoff.of(curves, metric, alphas), alpha, marked)


def show_methods() -> None:
    """Compares models and aggregators, all under the sidebar's promise."""
    methods = methods_to_compare(run, view.settings)
    curves = gather(methods, partial(cache.curve, run), lambda found, key: chart(coverage_front(found), key))
    best, mine, on_click = shortest_guaranteed(curves, alpha), curves[0], partial(adopt, curves)
    promised = f"{percent(view.aim)} {TITLES[metric].lower()}"
    yours = "" if best is mine else f", against {mine.at(alpha, 'set_size'):.2f} for your settings"
    with opening:
        answer(
            f"Of the methods that promise {promised}, {plain(best.name)} has the shortest sets here: "
            f"{best.at(alpha, 'set_size'):.2f} labels{yours}."
        )
    places = {curve.name: place for place, curve in enumerate(curves)}
    marked_name = controls.selectbox(
        "Highlight",
        list(places)[1:],
        None,
        placeholder="Highlight a method",
        label_visibility="collapsed",
        help="The method that stands out beside yours. Otherwise it is the one with the shortest sets.",
        **link.choice("highlight", [None, *list(places)[1:]]),
    )
    marked = places[marked_name or best.name]
    chart(coverage_front(curves, marked), "front", on_click)
    st.caption(
        f"Each line is one method, from α = {alphas[-1]:g} to {alphas[0]:g}, with a larger point at your α. Up and "
        f"left is better. Measured on the test cases: Compare says which differences are more than chance. {CLICK} "
        + THESIS_SOURCE
    )

    reaching = [curve.alpha_reaching(metric, view.aim) for curve in curves]
    st.subheader(f"Set size on reaching {promised}", anchor=False)
    st.caption(
        "Each method is read at the loosest α that achieves this on the test cases, so none wins by covering less. "
        f"That is no guarantee of {percent(view.aim)}: a method promises only what its own α does."
    )
    chart(equal_coverage_chart(curves, reaching), "equal", on_click)

    warning = "A method can gain F1 by covering less than it should, so read this with the comparison above."
    st.subheader("Macro-F1 against set size", anchor=False, help=warning)
    chart(front_chart(curves, Tradeoff.of(curves, "macro_f1", alphas), alpha, marked), "f1", on_click)
    with st.expander("The figures"):
        table(tradeoff_table(curves, metric, alpha, reaching), "trade-offs")


def measure_guarantee(choice: tuple[str, Settings]) -> tuple[Curve, GuaranteeCost]:
    """Returns one guarantee's curve, and its results at the sidebar's alpha."""
    name, settings = choice
    cost = cache.remember(
        run, ("cost", name, settings, alpha), lambda: GuaranteeCost.of(name, cache.evaluation(run, settings), alpha)
    )
    return cache.curve(run, settings), cost


def show_guarantees() -> None:
    """Compares the guarantees on the sidebar's members."""
    settings = view.settings
    if not takes_any_promise(settings.aggregator):
        st.caption(f"The thesis's forms take one guarantee only, so these members are averaged. {THESIS_SOURCE}")
        settings = with_aggregator(settings, "mean")
    found = gather(list(guarantee_choices(settings).items()), measure_guarantee)
    curves, costs = {cost.name: curve for curve, cost in found}, [cost for _, cost in found]
    with opening:
        answer(f"At α = {alpha:g}, {describe_costs(costs)}")
    chart(guarantees_chart(curves, alphas, alpha), "guarantees", partial(adopt, list(curves.values())))
    st.caption(f"Choose the promise that you need, and read its price here. {CLICK}")
    st.markdown("\n".join(f"- **{cost.name}**: {cost.promise}" for cost in costs if cost.name in GUARANTEES))
    table(cost_table(costs), "guarantees")
    st.caption("A coverage is shown only for the guarantee that promises it.")


TOPICS = {"Methods": show_methods, "Guarantees": show_guarantees}
opening, controls = st.container(), st.container(horizontal=True, vertical_alignment="center")
with controls:
    hint = "Models and aggregators under the sidebar's guarantee, or the guarantees on the sidebar's members."
    topic = pick_topic("Compare", list(TOPICS), "across", hint)
TOPICS[topic]()
