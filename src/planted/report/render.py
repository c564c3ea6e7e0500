"""Turns a page into HTML of bounded size."""

import base64
import hashlib
import re
from functools import partial
from importlib import resources

from .._text import printable
from .names import first_cards, flattened, names_json
from .page import Members, Page
from .pictures import frame_addresses, image_address, with_areas

MOST_LISTED_ROWS = 500
_MOST_OPEN_CARDS = 3
_PAGE_BYTES, _NAME_BYTES = 4_900_000, 2_700_000
_SCRIPTS = ("export", "tables", "lists", "links", "search", "film")
# Users' text is escaped, so it cannot hold this.
_NAMES_GO_HERE = "<!--names-->"


def render(page: Page) -> str:
    import jinja2

    members = next((part for part in page.sections if isinstance(part, Members)), None)
    cards = first_cards(members.cards) if members else []
    by_anchor = {card.anchor: card for card in flattened(cards) if card.anchor}
    templates = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters |= {
        "plain": printable,
        "drawn": partial(with_areas, anchors=by_anchor),
        "address": image_address,
        "frames": frame_addresses,
        "flattened": flattened,
        "at_commas": partial(re.split, "(, | and .*)"),
    }
    templates.globals |= {"cards": cards, "by_anchor": by_anchor, "most_rows": MOST_LISTED_ROWS}
    script = '"use strict";\n' + "".join(_asset(f"scripts/{name}.js") for name in _SCRIPTS)
    html = templates.get_template("page.html").render(
        page=page,
        are_open=len(flattened(cards)) <= _MOST_OPEN_CARDS,
        style=_asset("style.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    room = max(min(_NAME_BYTES, _PAGE_BYTES - len(html.encode())), 0)
    return html.replace(_NAMES_GO_HERE, names_json(members or Members("", "", []), room))


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")
