"""Matches rows, labels and members by key or name."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from ecp.conformal.arrays import Floats, Ints, in_order
from ecp.conformal.member_matching import match_members, members_by_name
from ecp.conformal.row_matching import UNMATCHED, Key, RowMatch, Rows, match_rows
from ecp.errors import MatchError
from ecp.wording import count, some

FEWEST_TELLING_CELLS = 30
"""Fewer scores than this may well be all 0 or 1 by chance."""


@dataclass(frozen=True)
class Scored:
    """One member's scores, as a file or a caller gave them."""

    name: str
    scores: Floats
    rows: Rows
    labels: list[str] | None = None
    """Each column's label, or None where the columns have no names."""
    named: bool = True
    """False where the name only counts the members, as in a stacked array."""

    @property
    def binary(self) -> bool:
        """Whether it holds only 0 and 1, as true labels do."""
        return all(((part == 0) | (part == 1)).all() for part in (self.scores[:10], self.scores))


@dataclass(frozen=True)
class Wanted:
    """What scores are to be matched to."""

    labels: list[str]
    rows: Rows | None = None
    """By default, those of the first given member that is wanted."""
    id_column: str | None = None
    """The key to join on. None finds one, and "none" goes by position."""
    unscored_rows: bool = False
    """Whether rows that no member scores are left out, and not refused."""
    further_rows: bool = False
    """The same for scores of rows that are not wanted."""
    members: list[str] | None = None
    """By default, all that are given."""
    imported: list[str] | None = None
    """All the members of the run that `members` come from, in the order of their import."""


@dataclass(frozen=True)
class Alignment:
    """Members' scores in one order of rows and labels, with a report of how they were matched."""

    members: dict[str, Floats]
    """Each member's (n, L) scores, in the wanted order of rows and labels."""
    rows: Rows
    """What the rows were matched to."""
    kept: Ints
    """The places of the n rows among those."""
    key: Key | None
    """Their column that the join used, or None where it went by position."""
    report: list[str]
    """What was matched to what, and how, in sentences."""


def align(given: Sequence[Scored], wanted: Wanted) -> Alignment:
    """Puts members' scores into one order of members, rows and labels, or raises a MatchError that says why not.

    Each goes by key or name. Position counts only where there is neither, and the report then says so.
    """
    chosen, report = _choose_members(given, wanted)
    rows = wanted.rows or next(member.rows for member in given if any(member is one for one in chosen.values()))
    matches = {name: match_rows(rows, member.rows, wanted.id_column) for name, member in chosen.items()}
    places = {name: _row_places(matches[name], rows, member.rows, wanted) for name, member in chosen.items()}
    if wanted.unscored_rows:
        kept = np.flatnonzero(np.any([found != UNMATCHED for found in places.values()], axis=0))
    else:
        kept = np.arange(rows.count)
    members = {}
    for name, member in chosen.items():
        key = matches[name].wanted
        missing = kept[places[name][kept] == UNMATCHED]
        if key and missing.size:
            raise MatchError(
                f"The row {some([key.values[row] for row in missing])} is missing from {member.rows.source}."
            )
        in_row_order = in_order(member.scores, places[name][kept], axis=0)
        members[name] = in_order(in_row_order, _label_places(member, wanted.labels), axis=1)
    report += _row_report(chosen, matches, rows, len(kept), counted=wanted.rows is not None)
    report += _label_report(list(chosen.values()), wanted.labels)
    return Alignment(members, rows, kept, next(iter(matches.values())).wanted, report)


def positions(wanted: Sequence[Hashable], given: Sequence[Hashable], kind: str, where: str) -> Ints:
    """Returns where each wanted id or name stands among the given ones.

    Both must hold the same, once each. Messages call an item a `kind`, and the given ones `where`.
    """
    for items in (given, wanted):
        if repeated := [item for item, times in Counter(items).items() if times > 1]:
            raise MatchError(f"Cannot match {where}: the {kind} {some(repeated)} is repeated.")
    found = {item: place for place, item in enumerate(given)}
    if missing := [item for item in wanted if item not in found]:
        raise MatchError(f"The {kind} {some(missing)} is missing from {where}.")
    if extra := sorted(found.keys() - set(wanted), key=found.__getitem__):
        raise MatchError(f"The {kind} {some(extra)} is only in {where}.")
    return np.array([found[item] for item in wanted], dtype=np.intp)


def _choose_members(given: Sequence[Scored], wanted: Wanted) -> tuple[dict[str, Scored], list[str]]:
    """The wanted members under their own names, and a report of how they were found."""
    if wanted.members is None:
        return {member.name: member for member in given}, []
    known = wanted.imported or wanted.members
    given, report = _without_truth(given, known)
    names, named = [member.name for member in given], any(member.named for member in given)
    places = match_members(wanted.members, known, names, named)
    chosen = {name: given[place] for name, place in zip(wanted.members, places, strict=True)}
    if named:
        pairs = ", ".join(f"{member.name!r} is taken for {name!r}" for name, member in chosen.items())
        report.append(f"Members: {pairs}.")
    elif len(known) > 1:
        report.append(f"The members have no names, so they go by position: {some(known, len(known))}.")
    return chosen, report


def _without_truth(given: Sequence[Scored], known: list[str]) -> tuple[list[Scored], list[str]]:
    """A table of 0 and 1 counts as scores only under the name of a member."""
    claimed = members_by_name(known, [member.name for member in given]).values()
    truths = [
        member.name
        for place, member in enumerate(given)
        if member.named and place not in claimed and member.scores.size >= FEWEST_TELLING_CELLS and member.binary
    ]
    if len(truths) == len(given):
        raise MatchError(
            f"{some(truths)} holds only 0 and 1, as true labels do. If these are a member's scores, give them "
            f"its name: {some(known)}."
        )
    report = [f"{some(truths)} holds only 0 and 1, as true labels do, and is left out."] if truths else []
    return [member for member in given if member.name not in truths], report


def _row_places(match: RowMatch, rows: Rows, given: Rows, wanted: Wanted) -> Ints:
    """Where each wanted row stands among the given ones, or UNMATCHED."""
    matched = match.places != UNMATCHED
    if match.given and not matched.all() and not wanted.further_rows:
        further = [match.given.values[row] for row in np.flatnonzero(~matched)]
        raise MatchError(f"The row {some(further)} is missing from {rows.source}, but has scores in {given.source}.")
    places = np.full(rows.count, UNMATCHED)
    places[match.places[matched]] = np.flatnonzero(matched)
    return places


def _label_places(member: Scored, labels: list[str]) -> Ints:
    if member.labels is not None:
        return positions(labels, member.labels, "label", member.rows.source)
    width = member.scores.shape[1]
    if width != len(labels):
        raise MatchError(
            f"{member.rows.source} has {count(width, 'column')} of scores without names, but there are "
            f"{count(len(labels), 'label')}: {some(labels)}."
        )
    return np.arange(width)


def _row_report(
    members: dict[str, Scored], matches: dict[str, RowMatch], rows: Rows, kept: int, counted: bool
) -> list[str]:
    sources: dict[str, dict[str, None]] = {}
    for name, member in members.items():
        if member.rows is not rows:
            sources.setdefault(matches[name].how, {})[member.rows.source] = None
    which = count(kept, "row") if counted else "The rows"
    report = [
        f"{which} of {some(list(names), 10)} are matched to {rows.source} {how}." for how, names in sources.items()
    ]
    if kept < rows.count:
        report.append(
            f"Left out, for lack of scores: {rows.count - kept:,} of the {rows.count:,} rows of {rows.source}."
        )
    further = max(member.rows.count for member in members.values()) - kept
    if further:
        report.append(f"Left out, as {rows.source} does not have them: the scores of {count(further, 'row')}.")
    return report


def _label_report(members: list[Scored], labels: list[str]) -> list[str]:
    nameless = list(dict.fromkeys(member.rows.source for member in members if member.labels is None))
    if not nameless:
        return [f"Score columns are matched by name to {count(len(labels), 'label')}: {some(labels, 20)}."]
    return [f"The columns of {some(nameless)} have no names, so they go by position: {some(labels, 20)}."]
