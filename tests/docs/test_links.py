"""Every relative link in the manual leads to a file, and to a heading if it names one."""

import re
from collections import Counter
from urllib.parse import unquote, urlsplit

import pytest
from docs.pages import FENCE, PAGES, ROOT, read


def anchors(text):
    """As GitHub names headings."""
    seen = Counter()
    for heading in re.findall(r"^#+ +(.+)$", FENCE.sub("", text), re.MULTILINE):
        words = re.sub(r"\]\(.*?\)", "", heading).strip().lower()
        name = re.sub(r"[^\w -]", "", words).replace(" ", "-")
        yield f"{name}-{seen[name]}" if seen[name] else name
        seen[name] += 1


def broken_links(path, text):
    prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", text))
    for link in re.findall(r"\]\(([^)\s]+)[^)]*\)", prose):
        parts = urlsplit(link)
        if parts.scheme:
            continue
        target = path.parent / unquote(parts.path) if parts.path else path
        if not target.exists() or (
            parts.fragment and unquote(parts.fragment) not in anchors(target.read_text("utf-8"))
        ):
            yield link


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    assert list(broken_links(ROOT / page, read(page))) == []


def test_broken_links_are_noticed(tmp_path):
    text = """# `a.b`, c
# a.b c
```
# code
```
[1](#ab-c) [2](a.md#ab-c-1) [3](#code) ![4](b.png) `[5](c.md)`"""
    (tmp_path / "a.md").write_text(text)
    assert list(broken_links(tmp_path / "a.md", text)) == ["#code", "b.png"]
