"""What a model thinks aloud before it replies. It is full of drafts, so nothing in it is acted on."""

import re

_NAME = r"(?:\w+:)?(?:think|thinking|thought|reasoning)"
_OPENING = rf"<{_NAME}>|\[THINK\]|◁think▷"
TAG = re.compile(rf"(?P<opening>{_OPENING})|</{_NAME}>|\[/THINK\]|◁/think▷", re.IGNORECASE)
LEFT_OPEN = re.compile(rf"(?:{_OPENING})\s*\Z", re.IGNORECASE)
"""The end of a prompt whose chat template opens the tag for the model."""
# A query may search for a tag.
_OPEN_STRING = re.compile(r"(?:[=(,]|\bLIKE|\bILIKE|\bGLOB)\s*'[^'\n]*\Z", re.IGNORECASE)
_OPENS_AS_A_REPLY = re.compile(r"\W*(sql\b|SELECT\b|WITH\b|(Thought|Action|Final Answer)\W*:)", re.IGNORECASE)


def blank_reasoning(text: str) -> str:
    """The text with spaces in place of its reasoning, so that positions stay the same.

    A tag that is never closed runs to the end. One that was never opened runs from the start.
    """
    kept, is_inside = "", False
    for tag in TAG.finditer(text):
        if not is_inside and _OPEN_STRING.search(text, len(kept), tag.start()):
            continue
        if not is_inside:
            kept = kept + text[len(kept) : tag.start()] if tag["opening"] else ""
        kept, is_inside = kept.ljust(tag.end()), bool(tag["opening"])
    return kept.ljust(len(text)) if is_inside else kept + text[len(kept) :]


def may_be_reasoning(text: str) -> bool:
    """Whether a reply that was stopped may have been stopped in mid-thought.

    The server may keep the reasoning apart, or its template may have opened the tag. Nothing is then left, or
    a query that no label, code block or closing tag marks as the reply.
    """
    if TAG.search(text) or not text.strip():
        return not blank_reasoning(text).strip()
    return bool(re.search(r"\bSELECT\b", text, re.IGNORECASE)) and not _OPENS_AS_A_REPLY.match(text)
