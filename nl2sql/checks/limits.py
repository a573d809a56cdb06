"""Whether a question asks for the LIMIT that its query has."""

import re
from collections.abc import Iterator

from nl2sql.findings import Finding
from nl2sql.linking.mentions import RELATIVE
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.words import is_english, numbers_in

_EXTREME = re.compile(
    r"\b(?:\w{2,}est|most|least|top|bottom|max|maximum|min|minimum|best|worst|first|last|recent\w*|leading|peak)\b"
)
# These only look like an end of an order, or say how to sort the whole list.
_NO_EXTREME = re.compile(
    r"\b(?:at (?:least|most)|(?:first|last)(?: and last)? names?|\w+st (?:\w+ )?first|\w+st to \w+st"
    r"|arrest|contest|forest|guest|harvest|interest|invest|protest|request|suggest|\w+west)\b"
)
_SOME = re.compile(
    r"\b(?:few|several|some|couple|handful|dozen|samples?|examples?|random\w*|limit\w*|\w+teen"
    r"|(?:twen|thir|for|fif|six|seven|eigh|nine)ty[- ](?:one|two|three|four|five|six|seven|eight|nine))\b"
)
_ONE = re.compile(
    r"\b(?:give|name|show|list|find|pick|return|get)(?: me| us)?(?: just| only)? (?:an?|any|one)\b"
    r"(?! (?:\w+ )?(?:list|breakdown|table|ranking|summary))|\b(?:single|is there|are there any)\b"
)
_WHOLE = re.compile(
    r"(?<!\bof )(?<!\bin )(?<!among )(?<!across )(?<!over )\b(?:all(?![- ]time)|every|each)\b"
)
_SEVERAL = re.compile(
    r"\b(?:(?:what|which|who) (?:are|were)|(?:which|list|show)(?: me)?(?: the)? \w+[^sui]s|by|per)\b"
)


def unasked_limit(question: str, parsed: ParsedQuery) -> Iterator[Finding]:
    """`question` is in lower case, and without its values."""
    limit = parsed.tree.args.get("limit")
    size = limit and (limit.args.get("expression") or limit.args.get("count"))
    if size and size.is_int and not _is_asked_for(int(size.name), question, parsed):
        yield Finding.hint("unasked_limit", "The question does not ask for a limit.")


def _is_asked_for(size: int, question: str, parsed: ParsedQuery) -> bool:
    question = _NO_EXTREME.sub(" ", RELATIVE.sub(" ", question))
    # In "grants above 10", the number has another job.
    free = numbers_in(question)
    for condition in parsed.conditions():
        if condition.text.isdecimal() and float(condition.text) in free:
            free.remove(float(condition.text))
    if (
        size in free
        or parsed.tree.args.get("offset")
        or _SOME.search(question)
        or (size == 1 and _ONE.search(question))
    ):
        return True
    has_extreme, wants_all = _EXTREME.search(question), _WHOLE.search(question)
    if has_extreme and any(1 < number < 1000 for number in free):
        return True  # It asks for a limit, if for another.
    if not parsed.tree.args.get("order"):
        return bool(has_extreme) and not wants_all
    if size == 1:
        # There are too many ways to ask for the top row to list them, so it takes a sign of more.
        return bool(has_extreme) or not (wants_all or _SEVERAL.search(question))
    return not is_english(question) or (bool(has_extreme) and not wants_all)
