"""report.html in a real headless browser."""

import io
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
from planted.report import Card, Listing, Members, Page, Ranking, render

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
    page = browser.new_page(offline=True, permissions=["clipboard-read", "clipboard-write"])
    events = []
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


def write_cells():
    """Three types of 40 cells, with 30 genes of their own each. The last gene is never counted."""
    rng = np.random.default_rng(0)
    counts = rng.poisson(np.c_[0.3 + 6 * np.kron(np.eye(3), np.ones((40, 30))), np.ones((120, 40))])
    counts[:, -1] = 0
    names = [f"cell{i}" for i in range(120)], [f"Gene{j}" for j in range(130)]
    pd.DataFrame(counts, *names).to_csv("cells.csv")


CELLS = "blocks cells.csv --weighting counts --no-prove"


def visible_names(part):
    return part.locator("li[data-weight]:visible").all_inner_texts()


def open_cards(page):
    return page.evaluate("[...document.querySelectorAll('.card[open]')].map(card => card.id)")


def clipboard(page):
    return page.evaluate("navigator.clipboard.readText()").splitlines()


def right_edge(page, selector):
    edges = "parts => Math.max(...parts.map(part => part.getBoundingClientRect().right))"
    return page.locator(selector).evaluate_all(edges)


def test_every_part_is_there_and_the_recheck_command_works(report, capsys):
    write_data("my data.csv")
    page = report("blocks 'my data.csv' -k 2 --theta 0.12 --p-values --image-shape 4x4")
    assert page.locator("h2").all_inner_texts() == [
        "Blocks",
        "Inside the blocks",
        "Images",
        "Heat map",
        "Against chance",
        "Recheck",
        "Data and settings",
    ]
    headings = page.locator("th").all_inner_texts()
    row = dict(zip(headings, page.locator("td").all_inner_texts(), strict=False))
    assert [row[name] for name in ("Block", "Images", "Pixels")] == ["1", "14", "6"]
    assert row["Status"].startswith("proved")
    assert 0 < float(row["p-value"].removeprefix("< ")) <= 1
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert (widths[:4], min(widths[4:]) > 100) == ([4] * 4, True)
    assert "in what the earlier ones leave, at its own size penalty" in page.inner_text("#block-2")
    assert "Row names are from column 1" in page.inner_text("#data")
    assert page.locator("#proof kbd").all_inner_texts()[1:] == ["my data.csv", "out"]
    assert "p-values" in page.inner_text("#proof")
    capsys.readouterr()
    assert main(shlex.split(page.inner_text("code"))[1:]) == 0
    assert capsys.readouterr().out.startswith(page.locator("samp").first.inner_text())


def test_tables_and_pictures_lead_to_the_blocks_inside_groups(report):
    write_cells()
    page = report(CELLS)
    assert page.locator("h2").all_inner_texts()[:2] == ["Groups", "Groups and their blocks"]
    assert page.locator("th").all_inner_texts()[:4] == [
        "Group",
        "Cells",
        "Blocks inside",
        "Top genes",
    ]
    for group, inside in pd.read_csv("out/groups.csv", dtype=str)[["group", "blocks"]].to_numpy():
        cards = page.locator(f"#group-{group} ~ .card").evaluate_all("c => c.map(c => c.id)")
        assert cards == [f"block-{number}" for number in inside.split()]
    assert open_cards(page) == []

    table = page.locator("table").last
    strongest = pd.read_csv("out/blocks.csv").set_index("block")["strength"].idxmax()
    for _ in range(2):
        table.get_by_text("Strength").press("Enter")
    assert table.locator("td").first.inner_text() == str(strongest)
    table.locator("tbody tr").first.locator("td").last.click()
    page.wait_for_selector(f"#block-{strongest}[open] li")
    assert page.evaluate("document.activeElement.parentNode.id") == f"block-{strongest}"

    # The outlines lie along the diagonal, so their links must too.
    links = page.locator("[aria-label='Heat map'] a")
    first, second = (links.nth(at).bounding_box() for at in (0, 1))
    corner = first["x"] + first["width"], first["y"] + first["height"]
    assert corner == pytest.approx((second["x"], second["y"]), abs=4)
    other = strongest % 3 + 1
    links.nth(other - 1).click()
    page.wait_for_selector(f"#block-{other}[open]")
    page.click("[aria-label='Markers'] a[title='Group 2']")
    page.wait_for_selector("#group-2[open]")


def test_a_list_is_copied_and_downloaded_whole_and_shows_more(report):
    write_data()
    page = report("blocks data.csv -k 2 --theta 0.12")
    saved = pd.read_csv("out/rows.csv").query("block == 1")
    ranking = page.locator("#block-1 .ranking").last
    assert visible_names(ranking) == saved["name"].tolist()[:10]
    ranking.get_by_text("Copy").click()
    ranking.get_by_text("Copied 14 lines").wait_for()
    assert clipboard(page) == saved["name"].tolist()
    with page.expect_download() as download:
        ranking.get_by_text("Download").click()
    downloaded = pd.read_csv(download.value.path())
    assert downloaded["name"].tolist() == saved["name"].tolist()
    assert downloaded["weight"].tolist() == pytest.approx(saved["weight"].tolist(), rel=0.005)

    ranking.get_by_text("Show more").press("Enter")
    assert page.evaluate("document.activeElement.textContent") == saved["name"].iloc[10]
    ranking.locator("ol").select_text()
    assert page.evaluate("getSelection().toString()").split() == saved["name"].tolist()
    page.click(".listing .copy")
    page.wait_for_selector(".listing >> text=Copied 3 lines")
    assert pd.read_csv(io.StringIO("\n".join(clipboard(page))), sep="\t")["Rows"].tolist() == [
        14,
        6,
    ]


def test_the_search_shows_an_exact_match_in_its_block_or_says_why_there_is_none(report):
    write_cells()
    page = report(CELLS)
    page.fill("#search", " gene1")
    hits = [hit.split(" · ")[0] for hit in page.locator("#hits button").all_inner_texts()]
    assert hits[0] == "Gene1" != hits[-1]
    block = pd.read_csv("out/columns.csv").query("name == 'Gene1'")["block"].item()
    assert (open_cards(page), page.inner_text(".marked")) == ([f"block-{block}"], "Gene1")
    assert 80 < page.locator(".marked").bounding_box()["y"] < page.viewport_size["height"] - 20
    assert len(visible_names(page.locator(f"#block-{block} .ranking").last)) == 10
    for name, outcome in (
        ("Gene100", "“Gene100” is in the data, but in no block."),
        ("gene129", "“Gene129” was left out by the weighting"),
        (".*", "“.*” is not in the data."),
    ):
        page.fill("#search", name)
        assert page.inner_text("#found").startswith(outcome)
    assert open_cards(page) == []


def test_a_word_leads_to_its_topics_texts(report):
    rng, words = np.random.default_rng(0), {"a": "oil gas well rig", "b": "goal match team score"}
    texts = [" ".join(rng.choice(words[kind].split(), 12)) for kind in "a" * 12 + "b" * 8]
    pd.DataFrame({"text": texts}).to_csv("texts.csv", index=False)
    page = report("topics texts.csv -k 2 --theta 0.1 --no-prove")
    page.fill("#search", "goal")
    [card] = open_cards(page)
    assert "8 texts" in page.inner_text(f"#{card} summary")
    excerpts = page.locator(f"#{card} blockquote:visible").all_inner_texts()
    assert [any(excerpt.endswith(text) for text in texts[12:]) for excerpt in excerpts] == [
        True
    ] * 3


def test_phone_print_and_dark_layouts(report):
    write_data(first_names=[f"a_very_long_name_of_a_gene_{i}_{'x' * 30}" for i in range(30)])
    page = report("blocks data.csv -k 2 --theta 0.12 --p-values")
    page.set_viewport_size({"width": 390, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert right_edge(page, "td, th, li") <= 390
    # The heat map is 10 inches wide, and its smallest labels are of 8 points.
    assert page.locator(".picture").first.bounding_box()["width"] / 720 * 8 > 9
    assert page.get_by_text("Swipe sideways").first.is_visible()

    paper = "getComputedStyle(document.body).backgroundColor"
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(paper) == "rgb(20, 24, 31)"
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 680, "height": 1000})  # A4, less its margins.
    assert page.evaluate(paper) == "rgb(255, 255, 255)"
    assert right_edge(page, "td, th, img") <= 680
    assert not page.locator("#search").is_visible()


def test_background_is_not_headed_as_a_finding(report):
    values = np.outer(np.linspace(1, 9, 30), np.linspace(1, 9, 16))
    np.save("flat.npy", values)
    values[:6, :4] += 20
    np.save("both.npy", values)
    lead = report("blocks flat.npy -k 1 --theta 0.001").inner_text(".lead")
    assert lead.startswith("No block in 30 rows and 16 columns: only background")
    lead = report("blocks both.npy -k 2 --theta 0.001 --no-prove --overwrite").inner_text(".lead")
    assert "Of these, 1 is only background." in lead


def test_a_video_is_stepped_through_and_a_cut_table_says_so(report, monkeypatch):
    monkeypatch.setattr("planted.jobs.recovery_corruptions.MOST_CORRUPTIONS", 5)
    np.save("video.npy", np.linspace(1, 2, 24) + 3 * np.eye(20, 24))
    page = report("robust-pca video.npy --image-shape 4x6 --no-prove")
    assert "corruptions.csv lists only the largest 5." in page.inner_text(".lead")
    assert "only the first 5 names" in page.inner_text(".cut")
    page.click("text=Next")
    page.press(".film input", "ArrowRight")
    assert page.get_attribute(".film img:visible", "alt") == page.inner_text("output") == "frame 2"


def test_a_degree_is_called_one_and_has_no_point(report):
    np.save("graph.npy", 1 - np.eye(115))
    page = report("clique graph.npy --no-prove")
    assert page.inner_text("h3 span") == "degree"
    assert page.locator(".ranking li").first.get_attribute("data-weight") == "114"


def test_names_stay_text(report):
    write_data("<i>.csv" if os.name == "posix" else "i.csv", HOSTILE)
    page = report(f"blocks '{next(Path().iterdir())}' -k 2 --theta 0.12")
    page.click(".more:visible")
    assert set(HOSTILE) <= set(visible_names(page))
    page.fill("#search", "<b>")
    assert (page.locator("b, i").count(), page.title()[:9]) == (0, "Blocks in")
    with page.expect_download() as download:
        page.locator("#block-1 .download").last.click()
    assert {"'=1+1", "铃顶"} <= set(pd.read_csv(download.value.path())["name"])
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
    assert "this page holds only the first" in page.inner_text("main")
    heaviest = visible_names(page.locator(".ranking").last)[0]
    page.fill("#search", heaviest)
    assert page.inner_text(".marked") == heaviest
    page.fill("#search", "AAACCTGAGTCAGTAA-199999")
    assert "not among the names that fit on this page" in page.inner_text("#found")


def test_many_cards_with_long_names_give_a_small_page():
    name = "<" * 300
    ranking = Ranking("names", [name] * 1000, [0.5] * 1000)
    block = Card("Block", name, [ranking, ranking], excerpts=[(name, name)] * 3)
    members = Members("Members", "", [Card("Group", name, [ranking], inside=[block] * 30)] * 30)
    table = Listing("Blocks", "", ["a", "b"], [[name, name]] * 900)
    html = render(Page("Title", "Lead", [members, table], [], {}, None, [], "1"))
    assert len(html.encode()) < 5_000_000
    assert "This page holds 480 of the 930" in html
