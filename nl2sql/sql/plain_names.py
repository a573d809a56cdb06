"""Names that a query can write without quotes."""

import re
import unicodedata
from collections.abc import Iterable

from nl2sql.sql.text import KEYWORDS

MAX_NAME_LENGTH = 63
_SPELT = {"%": "percent", "#": "number", "$": "dollars", "€": "euros", "£": "pounds", "&": "and"}
_SPELT |= {"+": "plus", "<": "under", ">": "over"}
_YEAR = re.compile(r"(1[89]|20)\d\d(?!\d)")


def plain_name(title: str, kind: str) -> str:
    """`kind`, such as "column", goes before what cannot start a name. A title with no words gives ""."""
    title = unicodedata.normalize("NFKC", title).strip()
    if not re.fullmatch(r"[A-Za-z0-9]*[a-z][A-Z][A-Za-z0-9]*", title):  # There, capitals part the words.
        title = re.sub("['’]", "", title.lower())
    spelt = "".join(
        letter if unicodedata.category(letter)[0] in "LNM" else f" {_SPELT.get(letter, '')} "
        for letter in title
    )
    name = "_".join(spelt.split())
    if name[:1].isdigit() or name.lower().startswith("sqlite_"):
        name = f"{'year' if _YEAR.match(name) else kind}_{name}"
    is_reserved = name.upper() in KEYWORDS or name in ("true", "false")
    return f"{name}_" if is_reserved else name[:MAX_NAME_LENGTH].rstrip("_")


def distinct_names(names: Iterable[str]) -> list[str]:
    """Number the repeats, but never so as to take a name that another has by right."""
    wanted = list(names)
    reserved, given = {name.lower() for name in wanted}, dict[str, str]()
    for name in wanted:
        unique, number = name, 1
        while unique.lower() in given or (number > 1 and unique.lower() in reserved):
            number += 1
            unique = f"{name.rstrip('_')}_{number}"
        given[unique.lower()] = unique
    return list(given.values())


def column_name(header: str, position: int) -> str:
    return plain_name(header, "column") or f"column_{position + 1}"
