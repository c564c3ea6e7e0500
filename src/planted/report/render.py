"""Turns a page into HTML of bounded size."""

import base64
import hashlib
import io
import json
import warnings
from importlib import resources
from typing import Any
from urllib.parse import quote

from .._text import printable
from .page import Members, Page, Picture

MOST_LISTED_ROWS = 500
MOST_GROUPS = 100
FIRST_NAMES = 10
_NAME_LENGTH = 80
_SEARCH_BYTES = 2_000_000


def render(page: Page) -> str:
    import jinja2

    templates = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    templates.filters |= {"plain": printable, "drawn": _data_address, "searchable": _searchable}
    script = _asset("search.js")
    return templates.from_string(_asset("page.html")).render(
        page=page,
        style=_asset("style.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        most_rows=MOST_LISTED_ROWS,
        first_names=FIRST_NAMES,
    )


def picture_file(picture: Picture, form: str) -> bytes:
    """The picture as a "png" or "svg" file, the same whatever the user's Matplotlib settings."""
    from matplotlib import style
    from matplotlib.figure import Figure
    from matplotlib.layout_engine import ConstrainedLayoutEngine

    # An SVG's text is left to the browser, which has fonts for every script.
    settings = {"svg.fonttype": "none", "svg.hashsalt": "planted"}
    file = io.BytesIO()
    with style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure = Figure(figsize=picture.size, dpi=150, layout=(layout := ConstrainedLayoutEngine()))
        picture.draw(figure.subplots())
        # Left to `savefig`, the layout would cost a second drawing of everything.
        layout.execute(figure)
        figure.set_layout_engine(None)
        figure.savefig(file, format=form, dpi=150, metadata={"Date": None})
    return file.getvalue()


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")


def _data_address(picture: Picture) -> str:
    return "data:image/svg+xml," + quote(picture_file(picture, "svg"), safe="+/=:,;()")


def _searchable(members: Members) -> dict[str, Any]:
    """The groups as the page needs them, with the longest lists cut until they fit."""
    groups = members.groups[:MOST_GROUPS]
    rankings = [ranking for group in groups for ranking in group.rankings]
    longest = max((len(ranking.names) for ranking in rankings), default=0)
    most = min(longest, _SEARCH_BYTES // 8)
    while True:
        lists = [
            {
                "names": [printable(name, _NAME_LENGTH) for name in ranking.names[:most]],
                "weights": [f"{weight:#.3g}" for weight in ranking.weights[:most]],
            }
            for ranking in rankings
        ]
        # With "<" escaped, no name can close the script element that holds the lists.
        text = json.dumps(lists, ensure_ascii=False, separators=(",", ":")).replace("<", r"\u003c")
        size = len(text.encode())
        if size <= _SEARCH_BYTES:
            cut = most if most < longest else None
            return {"groups": groups, "lists": iter(lists), "json": text, "cut": cut}
        most = int(most * min(0.9, _SEARCH_BYTES / size))
