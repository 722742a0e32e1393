"""What more members, other aggregators and mixed models bring."""

import numpy as np
import pandas as pd
import streamlit as st

from ecp.evaluation import ablations, mixtures
from ecp.evaluation.aggregator_choice import plain_vote, with_aggregator
from ecp.evaluation.evaluation import describe_resplits
from ecp.evaluation.methods import method_name
from ecp.figures import style
from ecp.figures.basic import Kinds, dots, lines, matrix
from ecp.metrics.sets import TITLES, coverages_beside
from ecp.store.settings import Settings
from ecp.thesis.published import METRICS
from ecp.ui import cache, link
from ecp.ui.text import THESIS_SOURCE, plain
from ecp.ui.topics import pick_topic
from ecp.ui.view import answer, chart, current, gather, table
from ecp.wording import count, percent, share

MEASURES = ("Q-statistic", "Disagreement")

view = current()
run, settings, alpha, metric = view.run, view.settings, view.alpha, view.metric
if len(run.members) == 1:
    answer("This run has one member, so there is no ensemble to study.")
    st.info("Give it more members on the Runs page, or with `ecp extend`.")
    st.stop()


def measured(methods: list[Settings], name: str = "") -> pd.DataFrame:
    """Gathers each method's metrics, and draws them as they come."""

    def so_far(rows: list[dict[str, float]], key: str) -> None:
        names = [method_name(run, one) for one in methods[: len(rows)]]
        chart(dots(names, [row["set_size"] for row in rows], "Set size"), name + key)

    rows = gather(
        methods,
        lambda one: cache.ablation(run, one, alpha),
        so_far,
    )
    return pd.DataFrame(rows, pd.Index([method_name(run, one) for one in methods], name="Method"))


def show_size() -> None:
    """Shows what each further member brings."""
    series = {settings.aggregator: measured(ablations.by_size(run, settings))}
    vote = plain_vote(settings)
    aims_alike = with_aggregator(vote, settings.aggregator) == settings
    if aims_alike:
        series["thesis's vote: no promise"] = measured(ablations.by_size(run, vote), "thesis")
    mine, styles = series[settings.aggregator], {name: {"dash": "dot"} for name in list(series)[1:]}
    with opening:
        answer(
            f"One member gives sets of {mine.set_size.iloc[0]:.2f} labels, "
            f"and {count(len(mine), 'member')} {mine.set_size.iloc[-1]:.2f}."
        )
        zigzag = (
            "The thesis's vote zigzags: with an even number, a tie keeps the label, "
            f"so sets swell and cover more. Calibrating last removes that. {THESIS_SOURCE}"
        )
        st.caption(f"{over} {zigzag}" if aims_alike else over)
    shown = ["set_size", *coverages_beside(metric)[:2]]
    for column, name in zip((left, right, left), shown, strict=True):
        with column:
            values = {title: found[name] for title, found in series.items()}
            axis = TITLES[name] if name in ("set_size", metric) else f"{TITLES[name]}, not promised"
            target = view.aim if name == metric else None
            chart(lines(mine["size"], values, "Members", axis, target, styles, 300, name != "set_size"), name)
    with right:
        seconds = {"Training": mine.training_seconds, "All the rest": mine.conformal_seconds}
        chart(lines(mine["size"], seconds, "Members", "Seconds", height=300), "runtime")
    table(pd.concat(series.values())[list(METRICS)], "sizes")


def show_votes() -> None:
    """Shows what voting covers beside its bounds, and how alike the members are."""
    if settings.size == 1:
        opening.info("Choose two or more members in the sidebar.")
        return
    voting = cache.voting(run, settings, alpha)
    votes, majority = voting.table, voting.majority
    bounds = {"Achieved": votes[metric]}
    if settings.plain:
        holds = "Plain quantiles carry no guarantee, so no bound holds."
    else:
        holds = (
            f"The thesis's bound says {share(majority.independent)}; what always holds is {percent(majority.always)}."
        )
        bounds |= {"If independent": votes.independent, "Always holds": votes.always}
    with opening:
        answer(f"A majority of separately calibrated members covers {share(majority[metric])}. {holds}")
        st.caption(
            "The thesis's Lemma 3.1.1 assumes independent members. These have a mean Q-statistic of "
            f"{voting.mean_q_statistic:.2f}, where 0 is independent and 1 identical. {THESIS_SOURCE}"
        )
    styles = {name: {"dash": "dot"} for name in list(bounds)[1:]}
    with left:
        chart(lines(votes.votes, bounds, "Votes that a label needs", TITLES[metric], view.aim, styles, 420), "votes")
    with right:
        measure = st.segmented_control(
            "Measure",
            MEASURES,
            required=True,
            help="Disagreement is the share of decisions on which two members differ.",
            **link.choice("diversity", MEASURES),
        )
        numbers = [str(number) for number in range(1, settings.size + 1)]
        names = [f"{number}. {run.title(place)}" for number, place in zip(numbers, run.pick(settings), strict=True)]
        chart(
            matrix(voting.q_statistics if measure == "Q-statistic" else voting.disagreement, names, numbers, ".2f"),
            "diversity",
        )
    table(
        votes[["votes", *METRICS, "independent", "always"]]
        .dropna(axis="columns", how="all")
        .rename(columns={"votes": "Votes", "independent": "If independent", "always": "Always holds"}),
        "votes",
    )


def show_aggregators() -> None:
    """Compares the aggregators on the same members."""
    show_methods(ablations.by_aggregator(settings))


def show_mixtures() -> None:
    """Compares each model, or its copies where it has any, with mixed models."""
    methods = mixtures.mixtures(run, settings)
    kinds = np.array([mixtures.mixture_kind(run, one) for one in methods])
    colours = {mixtures.MIXED: style.BLUE, mixtures.COPIES: style.GREEN, mixtures.SINGLE: style.GREY}
    show_methods(methods, {kind: (colour, kinds == kind) for kind, colour in colours.items()})


def show_methods(methods: list[Settings], kinds: Kinds | None = None) -> None:
    """Shows some methods' set sizes and coverages."""
    found = measured(methods)
    with opening:
        answer(
            f"Sets range from {found.set_size.min():.2f} labels, for {plain(found.set_size.idxmin())}, "
            f"to {found.set_size.max():.2f}."
        )
        st.caption(f"{over} Small differences are noise.")
    with left:
        chart(dots(list(found.index), found.set_size, "Set size", kinds=kinds), "size")
    with right:
        chart(
            dots(list(found.index), found[metric], TITLES[metric], kinds=kinds, guide=view.aim, percent=True),
            "coverage",
        )
    table(found[list(METRICS)], "ensembles")


TOPICS = {
    "Size": show_size,
    "Aggregator": show_aggregators,
    "Same or mixed models": show_mixtures,
    "Votes and diversity": show_votes,
}
opening, over = st.container(), f"Means over {describe_resplits(run, ablations.split_count(run))}."
topic = pick_topic("Topic", list(TOPICS), "topic", "What to vary, with the rest as in the sidebar.")
left, right = st.columns(2, gap="large")
TOPICS[topic]()
