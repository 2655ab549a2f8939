"""The real report: its numbers, and the page in a browser at the widths of a desk and of a phone."""

import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from replicalc import audit
from replicalc.report.figures import TOPICS

pytestmark = pytest.mark.slow

GAMMA = 0.6246581921385645
QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
# The formulas that stick out of their box, sideways or downwards.
CLIPPED = """() => [...document.querySelectorAll(".equation")]
    .filter((each) => each.scrollWidth > each.clientWidth + 1 || each.scrollHeight > each.clientHeight + 1)
    .map((each) => each.closest("[id]").id)"""
# These scroll on a phone: their nested averages, or their integrals over all replicas, lie inside one logarithm or
# fraction, where no line can break.
TOO_WIDE_FOR_A_PHONE = {
    f"formula-{each}"
    for each in (
        "entropy_1rsb",
        "entropy_2rsb",
        "capacity_2rsb",
        "wide_gardner_entropy",
        "wide_bayes_entropy",
    )
}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    out = tmp_path_factory.mktemp("report")
    command = [sys.executable, "-W", "error", "-m", "replicalc", "report", "--out", str(out)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return out


@pytest.fixture(scope="module")
def browser():
    found = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if found is None:
        pytest.skip("Chromium is not on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found, args=QUIET)


def curves(report, name, panel):
    table = pd.read_csv(report / f"{name}.csv", dtype={"K": str})
    return dict(list(table[table.panel == panel].groupby("curve")))


@pytest.mark.parametrize("width", [1280, 768, 360])
def test_the_page_in_a_browser(report, browser, width):
    page = browser.new_page(viewport={"width": width, "height": 900})
    page.set_default_timeout(120_000)
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    address = (report / "index.html").as_uri()
    page.goto(address)
    assert page.locator("details.row").count() == len(audit.paper.CLAIMS)
    assert page.evaluate("document.documentElement.scrollHeight") < 30_000  # while folded
    page.evaluate("document.querySelectorAll('main details').forEach((row) => { row.open = true; })")
    page.evaluate(
        "document.fonts.ready.then(() => new Promise((done) => setTimeout(requestAnimationFrame, 100, done)))"
    )

    assert set(page.evaluate(CLIPPED)) <= (TOO_WIDE_FOR_A_PHONE if width < 400 else set())
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert not set("\\$") & set(page.evaluate("document.querySelector('main').textContent"))
    assert set(page.evaluate("[...document.fonts].map((font) => font.status)")) == {"loaded"}
    assert page.evaluate(
        "[...document.images].every((each) => each.naturalWidth && each.width > 300 && each.alt)"
    )
    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert complaints == []
    page.close()


@pytest.mark.parametrize("width", [1280, 360])
def test_the_contents_follow_the_reader(report, browser, width):
    page = browser.new_page(viewport={"width": width, "height": 800})
    page.set_default_timeout(120_000)
    page.goto((report / "index.html").as_uri())
    page.evaluate("document.getElementById('figure-replicons').scrollIntoView()")
    page.wait_for_selector("nav [aria-current][href='#figure-replicons']", state="attached")
    expect(page.locator("nav [aria-current]" if width >= 1200 else "nav .here")).to_be_in_viewport()
    if width < 1200:
        page.click("nav summary")
    page.click("nav [href='#derivations']")
    if width < 1200:
        page.click("nav summary")
    last = page.locator("nav a").last
    last.click()
    expect(last).to_have_attribute("aria-current", "location")
    expect(page.locator("article .result").last).to_be_visible()
    page.close()


def test_links_open_the_audit_and_download_the_data(report, browser):
    page = browser.new_page()
    page.set_default_timeout(120_000)
    page.goto((report / "index.html").as_uri())
    page.get_by_role("link", name="(24)", exact=True).click()
    page.wait_for_selector("#audit-24[open]")
    page.locator("#audit-24").get_by_text("See the derivation").click()
    expect(page.locator("#formula-storage_q .result")).to_be_in_viewport()
    for name in TOPICS:
        with page.expect_download() as download:
            page.get_by_text(f"Download {name}.csv").click()
        assert download.value.path().read_bytes() == (report / f"{name}.csv").read_bytes()
    page.close()


@pytest.mark.parametrize("name", TOPICS)
def test_every_point_has_a_value_and_every_computed_one_an_error(report, name):
    table = pd.read_csv(report / f"{name}.csv", dtype={"K": str})
    assert np.isfinite(table[["x", "y"]]).all(axis=None)
    assert table[table.source.isin(["solved", "simulated"])].y_uncertainty.ge(0).all()
    assert table[["x_name", "y_name"]].notna().all(axis=None)


def test_the_files_of_the_first_release_keep_their_names_and_columns(report):
    columns = (
        "replicalc_figure,panel,curve,source,K,alpha,r,x_name,x,x_uncertainty,y_name,y,y_uncertainty,"
        "stable,method,status,notes"
    )
    for name in ("entropies", "capacities", "spectrum", "scalings", "replicons", "learning"):
        assert (report / f"{name}.csv").read_text().splitlines()[0] == columns


def test_only_full_breaking_ends_below_the_proved_bounds(report):
    found = curves(report, "ladder", "a")
    assert {label: curve.y.iloc[-1] for label, curve in found.items()} == pytest.approx(
        {
            "Gardner's, symmetric": np.sqrt(72e100 / np.pi),
            "alpha_R, symmetric": 67.610,
            "alpha_D, symmetric": 67.477,
            "one step of breaking": 32.67,
            "full breaking, K = infty": 6.6834,
            "the paper's law": 77.282,
            "proved bound, by counting": 342.054,
            "proved bound, for all K": 25,
        },
        rel=1e-3,
    )
    assert {label for label, curve in found.items() if (curve.source == "proved").all()} == {
        "proved bound, by counting",
        "proved bound, for all K",
    }


def test_binary_weights_run_out_and_jump_at_the_published_loads(report):
    entropy = curves(report, "binary", "a")["kappa = 0"]
    assert (entropy.x.iloc[-1], entropy.y.iloc[-1]) == pytest.approx((0.8330786, 0), abs=1e-5)
    error = curves(report, "binary", "c")["eta = 0"]
    assert (error.x[error.y > 0.2].max(), error.x[error.y == 0].min()) == pytest.approx(
        (1.245, 1.245), abs=1e-3
    )


def test_each_breaking_lowers_the_capacity_and_parisi_functions_rise(report):
    found = curves(report, "breaking", "a")
    symmetric, one_step, full = (
        found[label].query("x < 0").y.to_numpy() for label in ("symmetric", "one step", "full breaking")
    )
    assert (found["symmetry turns unstable"].y.to_numpy() < full).all()
    assert (full < one_step).all()
    assert (one_step < symmetric).all()
    assert one_step[0] == pytest.approx(125.43, rel=1e-3)  # Stojnic, arXiv:2312.16531, as quoted elsewhere
    for panel in "cd":
        for curve in curves(report, "breaking", panel).values():
            assert curve.x.is_monotonic_increasing
            assert curve.y.is_monotonic_increasing
            assert (curve.y.iloc[0], curve.y.iloc[-1]) == (0, 1)


def test_entropies_turn_unstable_and_end_at_the_capacity(report):
    for panel, edge, capacity in (("a", 1.7299, 2.90642), ("b", 2.3251, 3.49162)):
        curve = curves(report, "entropies", panel)["K = 3"]
        assert curve.stable.tolist() == (curve.x < edge).tolist()
        assert (curve.x.iloc[-1], curve.y.iloc[-1]) == pytest.approx((capacity, 0), abs=2e-3)


def test_what_the_caption_says_of_the_series_for_the_capacity(report):
    found = curves(report, "capacities", "b")
    solved = found["alpha_R"]
    two, three, four = (
        abs(np.interp(solved.x, series.x, series.y) - solved.y.to_numpy())
        for series in (found[f"{terms} terms"] for terms in (2, 3, 4))
    )
    assert (three > two).all()
    assert (four < two / 2)[solved.x > 2].all()


def test_the_printed_overlap_is_off_by_pi_to_the_fourth(report):
    found = curves(report, "scalings", "b")
    assert found["1 - q*"].y.iloc[-1] / found["(26) as printed"].y.iloc[-1] == pytest.approx(
        np.pi**4, rel=2e-3
    )


def test_learning_curves_collapse_and_fall_to_gamma(report):
    found = curves(report, "learning", "d")
    large, larger = (found[label].query("x > 0.2").y.to_numpy() for label in ("K = 10^4+1", "K = 10^6+1"))
    assert large == pytest.approx(larger, rel=0.01)
    assert (larger[0], larger[-1]) == pytest.approx((2 * GAMMA, GAMMA), rel=0.02)


def test_real_machines_sit_on_the_learning_curve(report):
    found = curves(report, "learning", "a")
    theory, real = found["Gibbs error"], found["Gibbs error, simulated"]
    finite_size = 0.01  # about 1/N
    assert (abs(np.interp(real.x, theory.x, theory.y) - real.y) < 3 * real.y_uncertainty + finite_size).all()
    assert real.notes.isna().all()
