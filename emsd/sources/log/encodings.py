"""The encoding of a text file that does not name its own."""

import re

import chardet

from emsd.sources.log.numbers import KILOWATTS, plain

USUAL = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
CODE_PAGES = ("cp1252", "cp1251", "cp866", "koi8-r", "gb18030", "cp950", "cp932")
MOST_LINES = 100


def units_of_power(text: str) -> int:
    return sum(word in KILOWATTS and word != "w" for word in re.findall(r"[^\W\d_]+", plain(text)))


def encoding_of(start: bytes) -> str | None:
    """A header is too short to tell code pages apart by its language. A unit of power that only one spells does."""
    found = chardet.detect(start, include_encodings=USUAL)["encoding"]
    if found and found.lower().startswith("utf"):
        return found
    foreign = b"\n".join([line for line in start.splitlines() if not line.isascii()][:MOST_LINES])
    units = {page: units_of_power(foreign.decode(page, "replace")) for page in CODE_PAGES}
    best = max(units, key=units.__getitem__)
    return best if units[best] > units["cp1252"] else found
