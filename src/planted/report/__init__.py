"""`report.html`: one file that works offline. A kind of result supplies its sections."""

from .page import Card, Film, Listing, Members, Page, Picture, Ranking, Recheck, Section
from .pictures import picture_file
from .render import render

__all__ = [
    "Card",
    "Film",
    "Listing",
    "Members",
    "Page",
    "Picture",
    "Ranking",
    "Recheck",
    "Section",
    "picture_file",
    "render",
]
