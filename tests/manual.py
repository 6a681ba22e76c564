"""Keeps the manual's generated parts current. `EMSD_REWRITE_DOCS=1 uv run pytest` rewrites them."""

import os
import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(str(cell) for cell in line) + " |" for line in lines)


def assert_generated(page, name, text):
    """The page has `text` between `<!-- generated: NAME -->` and `<!-- end -->`."""
    path = DOCS / page
    written = path.read_text(encoding="utf-8")
    found = re.search(f"(?s)(?<=<!-- generated: {re.escape(name)} -->\n).*?(?=<!-- end -->)", written)
    assert found, f"{page} has no generated part called {name}"
    if os.environ.get("EMSD_REWRITE_DOCS"):
        path.write_text(f"{written[: found.start()]}{text}\n{written[found.end() :]}", encoding="utf-8")
    else:
        assert found[0] == f"{text}\n", f"{page} is out of date: run EMSD_REWRITE_DOCS=1 uv run pytest"
