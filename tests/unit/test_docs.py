"""The manual leads readers to files that exist."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PATH = re.compile(
    r"`((?:batchyard|beat|bench|deploy|examples|shared|tests|workers)/[a-z0-9_./-]*)[`:]"
)


def test_each_path_that_the_manual_names_exists():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    named = {path for page in pages for path in PATH.findall(page.read_text())}

    assert "shared/admission/preemption.py" in named
    assert sorted(path for path in named if not (ROOT / path).exists()) == []
