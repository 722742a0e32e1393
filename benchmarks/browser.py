"""What users wait for in the dashboard, in Chromium, on a simulated run of ImageCLEF's size and on CheXNet's."""

import statistics
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urljoin

import numpy as np
import pandas as pd

from benchmarks.simulated import SHARED, SIZES, cases, stored_run
from benchmarks.timing import seconds, show
from ecp import open_predictor, open_run
from ecp.conformal.aggregators import AGGREGATORS
from ecp.conformal.guarantees import GUARANTEES
from ecp.conformal.means import mean
from ecp.datasets.images.pixels import model_input
from ecp.inference.gallery import samples
from ecp.models.encoders import encoder
from ecp.store import folders, kept_results
from ecp.store.run_files import save_run
from ecp.training.importing import import_scores
from tests.browser.driving import browsing, serving, settled

YARDSTICK = (
    sys.executable,
    "-m",
    "streamlit",
    "run",
    Path(__file__).with_name("stored_figure.py"),
    "--server.address=127.0.0.1",
    "--browser.gatherUsageStats=false",
    "--server.port",
)
RUN, SLOW_PAGES = "imageclef", ("tradeoffs", "compare", "ensembles")
PROMISES = {
    "Confidence": ("90%", "95%", "99%"),
    "Rule in, at a false-alarm rate": ("5%", "10%", "2%"),
    "Rule in, at a precision": ("50%", "80%", "90%"),
    "Clear as normal, missing": ("5%", "10%", "2%"),
}
"""Each control's first value turns it on, and the others move it."""
WATCH = """text => {
    let start, ran
    for (const kind of ['keydown', 'pointerdown', 'change'])
        addEventListener(kind, () => { start ??= performance.now() }, {capture: true, once: true})
    const app = document.querySelector('[data-test-script-state]')
    window.redrawn = new Promise((done, fail) => {
        setTimeout(() => fail(new Error('The page was not drawn again.')), 60000)
        const watcher = new MutationObserver(() => {
            if (app.dataset.testScriptState !== 'notRunning') ran = true
            else if (ran && document.body.textContent.includes(text)) {
                watcher.disconnect()
                requestAnimationFrame(() => done((performance.now() - start) / 1000))
            }
        })
        watcher.observe(app, {attributeFilter: ['data-test-script-state']})
    })
}"""


def until_redrawn(page, act, text=""):
    """The seconds from an input until the whole page has been drawn again, and has this text."""
    page.evaluate(WATCH, text)
    act()
    taken = page.evaluate("window.redrawn")
    page.wait_for_timeout(150)
    return taken


@contextmanager
def visit(browser, address):
    """Yields a new tab, and the seconds that it took until the page was complete."""
    page, start = browser.new_page(viewport={"width": 1366, "height": 900}), time.perf_counter()
    page.goto(address, wait_until="commit")
    page.wait_for_selector(".js-plotly-plot .main-svg", timeout=300_000)
    settled(page)
    taken = time.perf_counter() - start
    assert not page.get_by_test_id("stException").count(), address
    yield page, taken
    page.close()


@contextmanager
def fresh_visit(browser, path, *command, run=RUN):
    """A `visit` to a new server, which has shown one small page and so has done its imports."""
    with serving(*command) as (address, _):
        with visit(browser, f"{address}/?run=digits"):
            pass
        with visit(browser, f"{address}/{path}?run={run}") as visited:
            yield visited


def move_alpha(page):
    slider = page.get_by_role("slider", name="Miss rate allowed")
    return statistics.median(until_redrawn(page, lambda: slider.press("ArrowRight")) for _ in range(5))


def move_stored_figure(page):
    """Its script ends too soon for the page to show that it runs, so this waits for the figure itself."""
    drawn = "document.querySelector('.js-plotly-plot .js-line')?.getAttribute('d')"
    before = page.evaluate(drawn)
    page.get_by_role("slider").press("ArrowRight")
    page.wait_for_function(f"before => {drawn} !== before", arg=before)


def choose(page, control, option):
    menu = page.get_by_role("combobox", name=control)
    menu.scroll_into_view_if_needed()
    page.wait_for_timeout(400)  # a menu closes if the sidebar is still moving
    menu.click()
    return until_redrawn(page, page.get_by_role("option", name=option, exact=True).click)


def open_slow_pages(browser):
    """Also returns the seconds in which the stored figure is drawn again."""
    with fresh_visit(browser, "", YARDSTICK) as (page, stored_figure):
        redraw = seconds(lambda: move_stored_figure(page))
    run = open_run(RUN)
    kept_results.forget(run.uid)
    for path in SLOW_PAGES:
        open_run(RUN).scores_of(run.default, run.tuning)  # reads its files, so that the disk's speed does not count
        for which in ("first visit", "second visit, after a restart"):
            with fresh_visit(browser, path) as (_, taken):
                show(f"{path}, {which}", taken, stored_figure=stored_figure)
    return redraw


def change_settings(page):
    run = open_run(RUN)
    members = run.scores_of(run.default, run.held_out)
    averaging = seconds(lambda: mean(members))
    pills = [page.get_by_role("button", name=title, exact=True) for title in list(run.titles.values())[:2]]
    changes = [until_redrawn(page, pill.click) for pill in pills * 2]
    show("Changing members", statistics.median(changes), averaging=averaging)
    for control, options, usual in (
        ("Guarantee", GUARANTEES, run.default.guarantee),
        ("Aggregator", AGGREGATORS, run.default.aggregator),
    ):
        for option in (option for option in options if option != usual):
            show(f"Changing to {option}", choose(page, control, option), averaging=averaging)
        choose(page, control, usual)


def move_promises(page, name):
    """Also returns the seconds that moving alpha takes."""
    alpha = move_alpha(page)
    page.get_by_text("More settings", exact=True).click()
    page.wait_for_timeout(1000)  # it slides open
    for control, values in PROMISES.items():
        turning_on, *moves = (choose(page, control, value) for value in values)
        show(f"{control}, {name}", statistics.median(moves), f"turning it on {turning_on:.3g} s", moving_α=alpha)
        until_redrawn(page, page.get_by_role("button", name="Back to the defaults").click)
    return alpha


def until_shown(page, drop_zone, files, text):
    return until_redrawn(page, lambda: drop_zone.set_input_files(files), text)


def check_a_site(page, name, scores, labels, alpha_on_overview):
    page.goto(urljoin(page.url, f"export?run={name}&task=Second+site"))
    page.get_by_text("A promise ends").wait_for()
    settled(page)
    drop_zones = page.locator("input[type=file]")
    show(f"Check for a shift, {name}", until_shown(page, drop_zones.first, scores, "What moved"))
    show(f"Check with labels, and recalibrate, {name}", until_shown(page, drop_zones.last, labels, "The old one stays"))
    show(f"Moving α on a check, {name}", move_alpha(page), on_Overview=alpha_on_overview)


def drop_images(browser, stored_redraw):
    paths, scorer = [sample.path for sample in samples()], open_predictor("radiology").scorer
    pixels, encoders = model_input(paths[0])[None], [encoder(name) for name in scorer.encoders]
    forward = seconds(lambda: [one.features(pixels) for one in encoders])
    with serving() as (address, _):
        page = browser.new_page(viewport={"width": 1366, "height": 900})
        page.goto(f"{address}/viewer?model=radiology")
        settled(page)
        drop_zone = page.locator("input[type=file]")
        _, *loaded = (until_shown(page, drop_zone, path, f"of {n} file") for n, path in enumerate(paths, 1))
    show("A dropped image", statistics.median(loaded), forward_pass=forward, stored_figure=stored_redraw)


def simulated_site(folder):
    """Files of 2,000 new cases for the simulated run."""
    scores, labels = cases(2000, SIZES[RUN][1], 5, seed=1)
    np.save(folder / "scores.npy", scores)
    pd.DataFrame(labels, columns=open_run(RUN).vocabulary.ids).to_parquet(folder / "labels.parquet")
    return [folder / "scores.npy"], folder / "labels.parquet"


def chexnet_files():
    """The CheXNet models' scores and the films' labels, which are stored as a run too. None without them."""
    scores, labels = sorted(SHARED.glob("chexnet/scores/*")), SHARED / "chexnet/Data_Entry_2017_v2020.csv.gz"
    if not scores:
        return None
    if "chexnet" not in folders.stored():
        save_run(import_scores(scores, labels), folders.named("chexnet"))
    return scores, labels


def main():
    with browsing() as browser, TemporaryDirectory() as scratch:
        sites = {stored_run(RUN): simulated_site(Path(scratch)), "chexnet": chexnet_files()}
        drop_images(browser, open_slow_pages(browser))
        for name in filter(sites.get, sites):
            with fresh_visit(browser, "", run=name) as (page, _):
                if name == RUN:
                    change_settings(page)
                check_a_site(page, name, *sites[name], move_promises(page, name))


if __name__ == "__main__":
    main()
