"""Which of a column's texts are one value, spelt in several ways."""

import re
from collections import defaultdict
from collections.abc import Iterable

from nl2sql.words import bare

_LIST_MARK = re.compile(r"\s*[/,;|]\s*")
_MARKS = bytes(code for code in range(128) if not chr(code).isalnum())


def rough(text: str) -> bytes:
    """The same for texts whose `bare` forms are, with a short cut for plain ASCII."""
    return (text.lower() if text.isascii() else bare(text)).encode().translate(None, _MARKS)


class Spellings:
    def __init__(self, texts: Iterable[str]) -> None:
        self._alike: dict[bytes, list[str]] = defaultdict(list)
        self._lists: dict[bytes, list[str]] = defaultdict(list)
        for text in texts:
            self._alike[rough(text)].append(text)
            if len(items := _LIST_MARK.split(text)) > 1:
                for item in set(map(rough, items)):
                    self._lists[item].append(text)

    def others(self, text: str) -> list[str]:
        return [
            held for held in self._alike.get(rough(text), []) if held != text and bare(held) == bare(text)
        ]

    def lists_with(self, text: str) -> list[str]:
        lists = self._lists.get(rough(text), [])
        return [held for held in lists if bare(text) in map(bare, _LIST_MARK.split(held))]
