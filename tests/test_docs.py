import re
import shlex

import pytest

from ecp.paths import ROOT

DOCS = [ROOT / "README.md", ROOT / "data/README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def commands(page):
    return [line for block in blocks(page, "bash") for line in block.splitlines() if line.startswith("ecp ")]


@pytest.mark.parametrize(
    "page", [page for page in DOCS if commands(page) or blocks(page, "python")], ids=lambda page: page.name
)
def test_the_examples_run(page, ecp, table, scores_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(page, "python")), {})
    for command in commands(page):
        assert ecp(*shlex.split(command, comments=True)[1:])


def test_links_lead_somewhere():
    links = [
        (page, link) for page in DOCS for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text(encoding="utf-8"))
    ]
    assert links
    assert [link for page, link in links if not (page.parent / link).exists()] == []
