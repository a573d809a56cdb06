"""An example's query with another question's values put in, by code alone."""

import re
from collections.abc import Callable

from nl2sql.linking.values import Link, value_key
from nl2sql.sql.text import quote_string, tokens, unquote

_NUMBER = re.compile(r"(?<![\w.])\d+(?:,\d{3})*(?:\.\d+)?(?!\w)")


def adapt(sql: str, example: str, question: str, find: Callable[[str], list[Link]]) -> str:
    """`sql` answers `example`. Nothing checks that `question` asks the same of its own values."""
    texts = _text_swaps(example, find(example), find(question))
    old, new = ([n.replace(",", "") for n in _NUMBER.findall(text)] for text in (example, question))
    numbers = dict(zip(old, new, strict=False))

    pieces, end = [], 0
    literals = re.compile(r"\d+(\.\d+)?\b")
    for token in tokens(sql):
        if token.start() < end:
            continue  # The rest of a decimal number.
        if token.lastgroup == "string":
            inside = unquote(token[0])
            swapped = texts.get(value_key(inside)) or numbers.get(inside.strip("%"))
            # The wildcards of a LIKE pattern stay.
            text = swapped and quote_string(
                "%" * inside.startswith("%") + swapped + "%" * inside.endswith("%")
            )
            pieces += [sql[end : token.start()], text or token[0]]
            end = token.end()
        elif number := literals.match(sql, token.start()):
            pieces += [sql[end : token.start()], numbers.get(number[0], number[0])]
            end = number.end()
    return "".join(pieces) + sql[end:]


def _text_swaps(example: str, old_links: list[Link], new_links: list[Link]) -> dict[str, str]:
    """Each of the example's values gives way to the question's next one from the same column."""
    swaps, unused = {}, list(new_links)
    for old in old_links:
        columns = {(value.table, value.column) for value in old.values}
        fitting = ((new, v) for new in unused for v in new.values if (v.table, v.column) in columns)
        if found := next(fitting, None):
            unused.remove(found[0])
            swaps[value_key(example[old.start : old.end])] = found[1].text
    return swaps
