"""Words and numbers for screens."""

import re
from collections.abc import Iterable

HELP = {
    "case_coverage": "The share of a case's true labels that are in its set, averaged over cases with a label.",
    "label_coverage": "How often a true label is in the set, averaged over labels, so rare labels count fully.",
    "balanced_coverage": "The share of true labels that are in their sets, where a label half as common counts twice.",
    "all_labels_coverage": "The share of cases whose set holds every one of their true labels.",
    "set_size": "The number of labels in an average set. At equal coverage, fewer is better.",
    "macro_f1": "The sets read as predictions: each label's F1 score, averaged over labels.",
}


def plain(text: object) -> str:
    """Users' text, which labels, captions and alerts would otherwise render as Markdown."""
    escaped = re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(str(text).split()))
    # Links and emoji are found after escapes are read, so an invisible joiner breaks them up.
    return re.sub(r"(:(?=\S)|@|www)", "\\1\u2060", escaped, flags=re.IGNORECASE)


def duration(seconds: float) -> str:
    return (
        f"{seconds:.0f} s"
        if seconds < 90
        else f"{seconds / 60:.0f} min"
        if seconds < 5400
        else f"{seconds / 3600:.1f} h"
    )


def badges(names: Iterable[str], colour: str, most: int = 30) -> str:
    names = list(names)
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return " ".join(f":{colour}-badge[{plain(name)}]" for name in names[:most]) + more
