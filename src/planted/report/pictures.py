"""Figures, images and frames, as files and as addresses that a page can hold."""

import base64
import io
import math
import warnings
from collections.abc import Container
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote

from .page import Film, Picture

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from numpy import ndarray

_FILM_BYTES = 1_500_000


class Area(NamedTuple):
    """A part of a picture that leads to a card, in percent from the top left."""

    anchor: str
    left: float
    top: float
    width: float
    height: float


def picture_file(picture: Picture, form: str) -> bytes:
    """The picture as a "png" or "svg" file, the same whatever the user's Matplotlib settings."""
    return _drawn(picture, form, ())[0]


def with_areas(picture: Picture, anchors: Container[str]) -> tuple[str, list[Area]]:
    file, areas = _drawn(picture, "svg", anchors)
    return "data:image/svg+xml," + quote(file, safe="+/=:,;()"), areas


def _drawn(picture: Picture, form: str, anchors: Container[str]) -> tuple[bytes, list[Area]]:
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
        return file.getvalue(), _areas(figure, anchors)


def _areas(figure: "Figure", anchors: Container[str]) -> list[Area]:
    from matplotlib.backends.backend_agg import RendererAgg

    renderer, areas = RendererAgg(1, 1, figure.dpi), []
    for artist in figure.findobj(lambda part: part.get_gid() in anchors and part.get_visible()):
        box = artist.get_window_extent(renderer).transformed(figure.transFigure.inverted())
        shares = box.xmin, 1 - box.ymax, abs(box.width), abs(box.height)
        areas.append(Area(str(artist.get_gid()), *(round(100 * share, 2) for share in shares)))
    return areas


def image_address(values: "ndarray", form: str = "png") -> str:
    """Colours or greys from 0 to 1, with a pixel for each."""
    from matplotlib.image import imsave

    file = io.BytesIO()
    options: dict[str, Any] = {"cmap": "gray", "vmin": 0, "vmax": 1, "origin": "upper"}
    imsave(file, values, format=form, **options)
    return f"data:image/{form};base64,{base64.b64encode(file.getvalue()).decode()}"


def frame_addresses(film: Film) -> list[tuple[str, str]]:
    """Each frame's caption and address: of all, or of as many evenly spaced ones as fit."""
    frames = [(caption, image_address(frame, "jpeg")) for caption, frame in film.frames.items()]
    return frames[:: math.ceil(sum(len(address) for _, address in frames) / _FILM_BYTES)]
