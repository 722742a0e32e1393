import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from ecp import open_predictor, recalibrate
from ecp.datasets.options import Options
from tests.browser.driving import CHROMIUM, browsing, serving, settled
from tests.inference.test_second_site import files, site

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="There is no Chromium on PATH or in ECP_CHROMIUM")
expect.set_options(timeout=90_000)


def with_scores_dropped(browser, address, scores):
    page = browser.new_page(viewport={"width": 1366, "height": 1500})
    page.goto(f"{address}/export?run=first&task=Second+site")
    expect(page.locator("h5")).to_contain_text("A promise ends")
    settled(page)
    page.locator("input[type=file]").first.set_input_files(scores)
    return page


def test_a_site_finds_a_shift_then_a_broken_promise_and_recalibrates(ecp, tmp_path):
    ecp("import", *files(tmp_path / "first", *site(1500, 0)), "--out", "first")
    scores, _, labels = files(tmp_path / "pilot", *site(500, 1, signal=1.5))
    with serving() as (address, _), browsing() as browser:
        page = with_scores_dropped(browser, address, scores)
        expect(page.locator("h5")).to_contain_text("Shifted: the batch of 500 inputs")
        page.locator("input[type=file]").last.set_input_files(labels)
        expect(page.locator("h5")).to_contain_text("Not kept")
        page.get_by_role("button", name="Store").click()
        expect(page.get_by_text("Stored in")).to_be_visible()
    assert open_predictor("first-recalibrated").counts[1] == 500


def test_a_check_follows_alpha_and_takes_the_label_columns_that_are_named(ecp, tmp_path):
    ecp("import", *files(tmp_path / "first", *site(1500, 0)), "--out", "first")
    pilot_scores, pilot_labels = site(500, 1)
    names = pilot_labels.select_dtypes("number").columns
    said = pilot_labels[names].apply(lambda row: "|".join(names[row == 1]), axis=1)
    scores, _, labels = files(tmp_path / "pilot", pilot_scores, pd.DataFrame({"resident": names[0], "senior": said}))
    with serving() as (address, _), browsing() as browser:
        page = with_scores_dropped(browser, address, scores)
        expect(page.locator("h5")).to_contain_text("500 inputs")
        page.locator("input[type=file]").last.set_input_files(labels)
        page.get_by_role("textbox", name="Label columns").fill("senior")
        page.keyboard.press("Enter")
        expect(page.get_by_text("Label coverage: promised 90%")).to_be_visible()
        page.get_by_role("slider", name="Miss rate allowed").press("ArrowRight")
        expect(page.get_by_text("Label coverage: promised 89%")).to_be_visible()
        settled(page)
        page.get_by_role("button", name="Store").click()
        expect(page.get_by_text("Stored in")).to_be_visible()
    stored = open_predictor("first-recalibrated")
    expected = recalibrate("first", scores, labels=labels, alpha=0.11, options=Options(("senior",)))
    assert stored.alpha == 0.11
    assert np.array_equal(stored.predict(scores).sets, expected.predict(scores).sets)
