"""Where a reply that is still being written has said all that will be read of it."""

import re

import regex

from nl2sql.agent.replies import LABEL, SECOND_THOUGHT, FinalAnswer, as_meant, label_name, read_reply
from nl2sql.models.reasoning import blank_reasoning
from nl2sql.sql.text import KEYWORDS, tokens
from nl2sql.trace import ACTIONS, QUERY, Step

# Unlike `re`, this library can say whether a text may yet come to match.
_TAKES_BACK = regex.compile(rf"\W*(?:Thought\W*)?(?:{SECOND_THOUGHT.pattern})", SECOND_THOUGHT.flags)
_UNFINISHED_WORD = re.compile(r"\w+:?\Z")
_CLOSING = re.compile(r"""(\s*;)?(\s*```|[`"'])?""")
_OPENS_A_QUOTE = frozenset("'\"`[$‘’“”„")
# SQL seldom goes far without a sign or one of SQLite's keywords: `sent at time zone home` is about the most.
_WORDS_IN_A_ROW = 7


def end_of_reply(text: str) -> int | None:
    """That is after its first action or answer, unless the next words may take it back."""
    meant = as_meant(text)
    finders = (_invented_turn, _further_label, _end_of_action, _end_of_answer, _turn_to_prose)
    end = min((found for find in finders if (found := find(meant)) is not None), default=None)
    if end is not None and _TAKES_BACK.match(meant, end, partial=True):
        end = _invented_turn(meant)
    return None if end is None else blank_reasoning(text).rfind(meant) + end


def _labels(text: str) -> list[tuple[str, str]]:
    """Each label's name, with the text before it."""
    return [(label_name(label[1]), text[: label.start()].rstrip()) for label in LABEL.finditer(text)]


def _invented_turn(text: str) -> int | None:
    """Where the model goes on to write our part."""
    for name, before in _labels(text):
        if name == "observation" or (name == "question" and before):
            return len(before)
    return None


def _further_label(text: str) -> int | None:
    """Where a label stands that is no part of the action or the answer before it."""
    has_acted = False
    for name, before in _labels(text):
        # A thought may name a query, and then run it as an action.
        if name != "actioninput" and (
            has_acted or (name != "action" and isinstance(read_reply(before), Step))
        ):
            return len(before)
        has_acted |= name.startswith("action") or name.endswith("answer")
    return None


def _end_of_action(text: str) -> int | None:
    settled = _UNFINISHED_WORD.sub("", text)
    step = read_reply(settled, cut_off=True)
    if isinstance(step, FinalAnswer) or not step.input:
        return None
    if step.action in ACTIONS and step.action != QUERY:
        # Its input is a line, though another input may follow.
        line = re.search(r"(?i)Action.?Input\W*\w.*(?=\n\W*(?!Action)\w+\W)", settled)
        return line.end() if line and not LABEL.search(settled, line.end()) else None
    start = settled.rfind(step.input)
    # Inside a string that is still open, a semicolon or a colon ends nothing.
    if step.failed or start < 0 or any(token[0] in _OPENS_A_QUOTE for token in tokens(step.input)):
        return None
    closing = _CLOSING.match(settled, start + len(step.input))
    awaits_input = any(name == "actioninput" for name, _ in _labels(settled[start:]))
    return closing.end() if closing and step.action == QUERY and not awaits_input else None


def _end_of_answer(text: str) -> int | None:
    """A Final Answer is one paragraph, unless it announces another."""
    said = read_reply(text)
    is_labelled = any(name.endswith("answer") for name, _ in _labels(text))
    if not (is_labelled and isinstance(said, FinalAnswer)):
        return None
    gap = re.search(r"(?<=[^:\s])[ \t]*\n\n", said.text)
    return text.rfind(said.text) + gap.start() if gap else None


def _turn_to_prose(text: str) -> int | None:
    """A reply that is begun with SELECT may go on as a sentence. It keeps the words, so it still fails."""
    if not text.startswith("SELECT"):
        return None
    run = 0
    for token in tokens(_UNFINISHED_WORD.sub("", text)):
        if token[0] in _OPENS_A_QUOTE:
            return None
        run = run + 1 if token[0].isalpha() and token[0].upper() not in KEYWORDS else 0
        if run == _WORDS_IN_A_ROW:
            return token.end()
    return None
