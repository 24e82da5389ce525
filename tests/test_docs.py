"""The links in the Markdown files."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def anchors_of(page):
    """As GitHub makes them from headings."""
    tokens = tokens_of(page)
    headings = (tokens[at + 1] for at, token in enumerate(tokens) if token.type == "heading_open")
    titles = ("".join(part.content for part in heading.children) for heading in headings)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links_of(page):
    """Each relative link, with the file and the anchor that it names."""
    for part in (part for token in tokens_of(page) for part in token.children or ()):
        link = part.attrGet("href") or part.attrGet("src")
        if link and not (url := urlsplit(unquote(link))).scheme:
            yield link, (page.parent / url.path if url.path else page), url.fragment


def broken_links(page):
    return [
        link
        for link, target, anchor in links_of(page)
        if not target.exists() or (anchor and anchor not in anchors_of(target))
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_relative_link_and_anchor_resolves(page):
    assert broken_links(page) == []


def test_a_missing_file_or_heading_is_noticed(tmp_path):
    page = tmp_path / "a.md"
    page.write_text("# On `x`, too\n\n[1](#on-x-too) [2](a.md#gone) ![3](b.png) [4](https://example.org/c)")
    assert broken_links(page) == ["a.md#gone", "b.png"]


def test_the_readme_links_to_every_page():
    linked = {target for _, target, _ in links_of(ROOT / "README.md")}
    assert {*PAGES} - linked == {ROOT / "README.md"}
