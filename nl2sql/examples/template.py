"""A question as its fixed words and its values, so that two can be found to ask the same."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from nl2sql.linking.mentions import Mention
from nl2sql.words import fold

# A number with a sign, or in a date or a time of day, is no slot: another would not take its form.
_NUMBER = re.compile(
    r"""(?<![\w.,/-])(?<!\d:)(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?![\w/-]|[.,:]\d|\s[ap]\.?m\b)""",
    re.IGNORECASE,
)
# Marks that only punctuate. Those of `!=`, `.5` and `1,5` do more.
_PUNCTUATION = re.compile(r"""["'“”]|[?.,](?!\d)|(?<!\d),""")
_FEET_OR_INCHES = re.compile(r"""(?<!\S)[\d.]+(?:''|['"”](?!\w))""")
_VALUE = "\0"
# A way to begin a question that says nothing of what it asks. Further on, "list" and "all" may.
_OPENING = re.compile(
    r"(please )?((can|could) you )?(please )?((display|find|give|list|return|show|tell)( me)? )?"
    r"((what|which|whats)( is| are| s)? )?(all )?"
)
_LINKING_WORDS = {"are", "do", "does", "is", "please", "that", "there", "which"}


@dataclass
class Slot:
    """A value or a number in a question."""

    start: int
    end: int
    written: str
    mention: Mention | None = None

    @property
    def number(self) -> str:
        return self.written.replace(",", "")


@dataclass
class Template:
    question: str
    slots: list[Slot]

    @classmethod
    def of(cls, question: str, mentions: Sequence[Mention]) -> "Template":
        slots = [Slot(m.start, m.end, m.written, m) for m in mentions]
        for number in _NUMBER.finditer(question):
            if not any(m.start <= number.start() < m.end for m in mentions):
                slots.append(Slot(*number.span(), number[0]))
        return cls(question, sorted(slots, key=lambda slot: slot.start))

    def pieces(self) -> list[list[str]]:
        """The words and signs before, between and after the slots."""
        question = _FEET_OR_INCHES.sub(_with_primes, self.question).rstrip("?.! ")
        edges = [0, *(edge for slot in self.slots for edge in (slot.start, slot.end)), len(question)]
        texts = (fold(question[start:end]) for start, end in zip(edges[::2], edges[1::2], strict=True))
        pieces = [re.findall(r"\w+|\S", _PUNCTUATION.sub(" ", text)) for text in texts]
        # Only before a value does "the" matter: "the Mississippi" is not Mississippi.
        return [[word for word in piece[:-1] if word != "the"] + piece[-1:] for piece in pieces]

    def wording(self) -> list[str]:
        """Its words and signs in their order, without filler such as "show me"."""
        text = f" {_VALUE} ".join(map(" ".join, self.pieces()))
        opening = _OPENING.match(text)
        assert opening
        return [word for word in text[opening.end() :].split() if word not in _LINKING_WORDS]


def _with_primes(measure: re.Match[str]) -> str:
    return re.sub('["”]', "″", measure[0]).replace("'", "′")
