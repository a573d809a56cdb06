"""Whether a query excludes what its question excludes."""

import re
from collections.abc import Iterator

from sqlglot import exp

from nl2sql.context import Context
from nl2sql.findings import Finding
from nl2sql.sql.parsed import Condition, ParsedQuery
from nl2sql.sql.text import quote_string
from nl2sql.words import FUNCTION_WORDS, LEAVING_OUT, fold, words

_EXCLUDES = rf"{LEAVING_OUT}|not|never|without|non|neither|outside|\w+n't"
_NEGATION = re.compile(rf"\b(?:{_EXCLUDES}|no|none|nor)\b")
# "Not only", "whether or not" and "Didn't ...?" exclude nothing.
_EXCLUSION = re.compile(rf"(?<!\bor )(?!^\w+n't)\b(?:{_EXCLUDES})\b(?! only| just)")
_CLAUSE_END = re.compile(r"[.,;:?!]\s|\b(?:and|but|or|while|versus|vs)\b")


def lost_negation(question: str, names: str, parsed: ParsedQuery, context: Context) -> Iterator[Finding]:
    """`question` is without its values, and `names` are the words of the columns that the query reads."""
    if all(match[0] in names.split() for match in _NEGATION.finditer(question)):
        return
    if kept := _kept_though_excluded(parsed, context):
        message = (
            f"The question leaves out {quote_string(kept.text)}, but the query keeps the rows that have it."
        )
        yield Finding.error("negation_lost", message)


def _may_exclude(parsed: ParsedQuery, context: Context) -> bool:
    tree = parsed.tree
    return bool(
        tree.find(exp.NEQ, exp.Except, exp.Not, exp.Is, exp.Having)
        or any(node.args.get("negate") for node in tree.find_all(exp.Like, exp.ILike))
        or _has_codes(parsed, context)
    )


def _has_codes(parsed: ParsedQuery, context: Context) -> bool:
    """A flag or a code may carry the "not" itself, as 'unpaid' does for "not paid"."""
    if parsed.dialect.has_booleans and parsed.tree.find(exp.Boolean):
        return True
    asked = set(words(context.question))
    for text in (fold(condition.text) for condition in parsed.conditions()):
        prefixed = re.fullmatch(r"(?:un|in|im|dis|non)(\w+)", text)
        if len(text) <= 1 or text == "false" or _NEGATION.match(text) or (prefixed and prefixed[1] in asked):
            return True
    return False


def _kept_though_excluded(parsed: ParsedQuery, context: Context) -> Condition | None:
    """A value that follows a "not" and that the query asks for."""
    conditions = parsed.conditions()
    if parsed.tree.find(exp.Sub):
        return None  # It may take those rows from the whole.
    # If nothing else in the query can stand for the "not", it may be some words away: "do not live in Peru".
    is_all_plain = not _may_exclude(parsed, context) and all(
        condition.is_kept and context.says(condition.text) for condition in conditions
    )
    question = fold(context.question)
    for condition in (one for one in conditions if one.is_kept):
        spellings = [m.written for m in context.mentions if m.is_written_as(condition.text)] or [
            condition.text
        ]
        written = "|".join(re.escape(fold(text).strip("%")) for text in spellings)
        places = [match.start() for match in re.finditer(rf"(?<!\w)(?:{written})(?!\w)", question)]
        between = [_since_exclusion(question[:place]) for place in places]
        if between and all(
            gap is not None and (is_all_plain or FUNCTION_WORDS.issuperset(gap)) for gap in between
        ):
            return condition
    return None


def _since_exclusion(before: str) -> list[str] | None:
    """The words since the "not" of the last clause, if it has exactly one."""
    _, *rest = _EXCLUSION.split(_CLAUSE_END.split(before)[-1])
    return words(rest[0]) if len(rest) == 1 and not re.search(r"\b(?:no|none|nor)\b", before) else None
