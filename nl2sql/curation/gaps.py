"""Kinds of question that were asked, went badly, and have no example yet."""

import re
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from nl2sql.examples.example import Match, question_key
from nl2sql.examples.retrieval import Retriever
from nl2sql.linking.values import mask
from nl2sql.runlog.log import RunLog
from nl2sql.runlog.troubles import Trouble, recent_askings

_SAME_SHAPE = 0.8


class Gap(BaseModel):
    shape: str
    """The commonest of its questions, with the values masked."""
    count: int
    """How many runs went badly."""
    questions: list[str]
    runs: list[Trouble]
    """The newest first."""
    nearest: Match | None
    """The user's example that is closest, however far off."""


def find_gaps(runs: RunLog, retriever: Retriever) -> list[Gap]:
    by_shape: dict[str, list[Trouble]] = {}
    for trouble in _still_open(runs, retriever):
        masked = mask(trouble.question, retriever.linker.links(trouble.question))
        by_shape.setdefault(re.sub(r"\b\d[\d,.]*\b", "[number]", masked), []).append(trouble)
    shapes = sorted(by_shape, key=lambda shape: -len(by_shape[shape]))

    gaps = []
    for group in _alike(shapes, retriever):
        troubles = sorted((one for shape in group for one in by_shape[shape]), key=lambda one: one.started)[
            ::-1
        ]
        nearest = retriever.nearest_own(by_shape[group[0]][0].question, 1, ())
        gaps.append(
            Gap(
                shape=group[0],
                count=len(troubles),
                questions=list({question_key(one.question): one.question for one in troubles}.values()),
                runs=troubles,
                nearest=next(iter(nearest), None),
            )
        )
    return sorted(gaps, key=lambda gap: -gap.count)


def _still_open(runs: RunLog, retriever: Retriever) -> list[Trouble]:
    """A question is settled by a later answer that is supported or marked right, or by an example for it."""
    settled, found, marks = set[str](), [], runs.marks()
    for asking in recent_askings(runs):
        key = question_key(asking.question)
        if asking.is_vouched_for:
            settled.add(key)
        elif asking.trouble and key not in settled:
            examples = retriever.same_question(asking.question)
            if all(example.reads_as(asking.rested_on) or marks.against(example) for example in examples):
                found.append(asking.trouble)
    return found


def _alike(shapes: Sequence[str], retriever: Retriever) -> list[list[str]]:
    """Each shape joins the group whose first shape is nearest, if that is near enough."""
    groups: list[list[str]] = []
    firsts: list[np.ndarray] = []
    for shape, packed in zip(shapes, retriever.embedder.embed(shapes) if shapes else [], strict=True):
        vector = np.frombuffer(packed, np.float32)
        vector = vector / (np.linalg.norm(vector) or 1)
        cosines = np.array(firsts) @ vector if firsts else np.zeros(1)
        if cosines.max() >= _SAME_SHAPE:
            groups[cosines.argmax()].append(shape)
        else:
            groups.append([shape])
            firsts.append(vector)
    return groups
