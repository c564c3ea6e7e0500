"""report.html in a real headless browser."""

import os
import shlex
import shutil
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from playwright.sync_api import sync_playwright

from planted.cli import main
from planted.report import Group, Members, Page, Ranking, render

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
HOSTILE = [
    "<b>x</b>",
    "</script><script>document.title=1</script>",
    "=1+1",
    "$a^{$",
    "{{7*7}}",
    "铃顶",
]


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    if program is None and os.environ.get("CI") != "true":
        pytest.skip("no Chromium or Chrome on PATH")
    assert program, "CI must install a browser"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture
def report(browser, tmp_path, monkeypatch):
    """Runs a command and opens its report, which must request nothing and log nothing."""
    monkeypatch.chdir(tmp_path)
    page, events = browser.new_page(offline=True), []
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", events.append)
    page.on("request", lambda r: r.url.endswith("/alone.html") or events.append(r.url))

    def open_report(line):
        assert main([*shlex.split(line), "-o", "out"]) == 0
        page.goto(shutil.copy("out/report.html", tmp_path / "alone.html").as_uri())
        return page

    yield open_report
    page.close()
    assert events == []


def write_data(name="data.csv", first_names=()):
    values = np.random.default_rng(0).uniform(0, 0.5, (30, 16))
    values[:14, :6] += 9
    values[16:22, 8:13] += 6
    names = [*first_names, *(f"Gene{i}" for i in range(len(first_names), 30))]
    pd.DataFrame(values, names, [f"s{j}" for j in range(16)]).to_csv(name)


def visible_names(page):
    return page.locator(".group:visible li span:first-child").all_inner_texts()


def test_every_part_is_there_and_the_recheck_command_works(report):
    write_data("my data.csv")
    page = report("blocks 'my data.csv' -k 2 --theta 0.12 --p-values --image-shape 4x4")
    assert page.locator("h2").all_inner_texts() == [
        "Summary",
        "Images",
        "Heat map",
        "Against chance",
        "Rows and columns",
        "Recheck",
        "Data and settings",
    ]
    cells = page.locator("tbody tr").first.locator("td").all_inner_texts()
    assert (cells[:3], cells[5][:6]) == (["1", "14", "6"], "proved")
    assert 0 < float(cells[4].removeprefix("< ")) <= 1
    assert (
        page.evaluate("[...document.images].map(image => image.naturalWidth > 100)") == [True] * 3
    )
    assert "Row names are from column 1" in page.inner_text("#data")
    assert main(shlex.split(page.inner_text("code"))[1:]) == 0
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_searching_and_showing_more(report):
    write_data()
    page = report("blocks data.csv -k 2 --theta 0.12")
    at_first = visible_names(page)
    assert len(at_first) == 10 + 6 + 6 + 5
    page.click("text=Show more")
    assert len(visible_names(page)) == 14 + 6 + 6 + 5
    page.fill("#search", " gene2")
    assert (visible_names(page)[0], page.inner_text("#found")) == ("Gene2", "3 matches")
    page.fill("#search", "s12")
    assert (visible_names(page), page.locator(".group:visible").count()) == (["s12"], 1)
    page.fill("#search", ".*")
    assert (visible_names(page), page.inner_text("#found")) == ([], "0 matches")
    page.fill("#search", "")
    assert visible_names(page) == at_first


def test_names_stay_text(report):
    write_data("<i>.csv" if os.name == "posix" else "i.csv", HOSTILE)
    page = report(f"blocks '{next(Path().iterdir())}' -k 2 --theta 0.12")
    page.click("text=Show more")
    assert set(HOSTILE) <= set(visible_names(page))
    assert (page.locator("b, i").count(), page.title()[:9]) == (0, "Blocks in")
    picture = ElementTree.fromstring(unquote(page.get_attribute("img", "src").split(",", 1)[1]))
    assert {"<b>x</b>", "=1+1", "$a^{$", "铃顶"} <= set(picture.itertext())


def test_a_matrix_of_200_000_rows_gives_a_small_page(report):
    rng = np.random.default_rng(0)
    values = sp.random_array((200_000, 20), density=0.05, rng=rng).tocsr()
    tall = sp.coo_array(np.arange(200_000)[:, None] < 150_000) @ sp.coo_array(np.eye(1, 20) * 5)
    sp.save_npz("tall.npz", values + tall)
    Path("names.txt").write_text("\n".join(f"AAACCTGAGTCAGTAA-{i}" for i in range(200_000)))
    page = report("blocks tall.npz -k 1 --theta 0.001 --no-prove --row-labels names.txt")
    assert Path("out/report.html").stat().st_size < 5_000_000
    assert page.evaluate("document.querySelectorAll('*').length") < 500
    assert "The CSV tables have all" in page.inner_text("main")
    heaviest = visible_names(page)[0]
    page.fill("#search", heaviest)
    assert visible_names(page)[0] == heaviest


def test_many_groups_with_long_names_give_a_small_page():
    ranking = Ranking("names", ["<" * 300] * 1000, [0.5] * 1000)
    members = Members("Members", "", [Group("Block", "", [ranking, ranking])] * 300)
    page = Page("Title", "Lead", [members], [], {}, None, [], "1")
    assert len(render(page).encode()) < 3_000_000
