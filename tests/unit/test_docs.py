"""The manual leads readers to what exists, and the tests of its guides can fail."""

import re

import pytest

from tests.support.guides import ROOT, Command, commands, matches

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
PATH = re.compile(
    r"`((?:batchyard|beat|bench|deploy|examples|shared|tests|workers)/[a-z0-9_./-]*)[`:]"
)
LINK = re.compile(r"\]\((?!http)([^)#]*)#?([^)]*)\)")


def test_each_path_that_the_manual_names_exists():
    named = {path for page in PAGES for path in PATH.findall(page.read_text())}

    assert "shared/admission/preemption.py" in named
    assert sorted(path for path in named if not (ROOT / path).exists()) == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_each_link_leads_to_a_file_and_a_heading_that_exist():
    links = [
        (page.name, page.parent / (path or page.name), anchor)
        for page in PAGES
        for path, anchor in LINK.findall(page.read_text())
    ]

    assert len(links) > 100
    assert [
        (name, target.name, anchor)
        for name, target, anchor in links
        if not target.exists() or (anchor and anchor not in anchors(target))
    ] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    pages = [str(page.relative_to(ROOT)) for page in PAGES if page != ROOT / "README.md"]

    assert [page for page in pages if f"({page})" not in readme] == []


@pytest.mark.parametrize(
    ("shown", "printed", "is_match"),
    [
        ("a   6s   job-a-70b47", "Using context x\na 1m2s job-a-00000", True),
        ("first\n...\nlast ...", "first\nb\nc\nlast of all", True),
        ("a Running 8/8", "a Pending 8/8", False),
        ("a Running 8/8", "a Running 7/8", False),
        ("strict 8h27m", "strict 8h28m", False),
        ("for 2026-01-05T02:30:00Z", "for 2026-01-06T02:30:00Z", False),
        ("first", "first\nwarning: more", False),
        ("first ...", "first of all\nwarning: more", False),
        ("...\nlast", "first", False),
        ("", "error", False),
    ],
)
def test_output_may_differ_from_a_guide_only_in_what_varies(shown, printed, is_match):
    assert matches(shown, printed) == is_match


def test_a_guides_command_may_span_lines_and_print_nothing():
    assert commands("$ a \\\n  b\none\n\ntwo\n$ c\n") == [
        Command("a \\\n  b", "one\n\ntwo\n"),
        Command("c", ""),
    ]
