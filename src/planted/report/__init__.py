"""`report.html`: one file that works offline. A kind of result supplies its sections."""

from .page import Group, Listing, Members, Page, Picture, Ranking, Section
from .render import picture_file, render

__all__ = [
    "Group",
    "Listing",
    "Members",
    "Page",
    "Picture",
    "Ranking",
    "Section",
    "picture_file",
    "render",
]
