"""Reading traces from text, and changing a trace's file in place."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from nl2sql.documents import (
    conflict_error,
    parse_yaml,
    refuse_conflict,
    validate,
    without_fence,
)
from nl2sql.errors import InputError
from nl2sql.trace import (
    ACTIONS,
    INDENT,
    LABELS,
    MAX_TRACE_BYTES,
    QUERY,
    Header,
    Step,
    Trace,
    header_line,
    join_inputs,
    labelled,
    lines,
    split_action,
)

_LABEL = re.compile(rf"({LABELS})[ \t\xa0]*[:：]", re.IGNORECASE)


@dataclass
class Located:
    """A trace and where it was read, so that a message can point to the place."""

    trace: Trace
    place: str
    step_places: list[str] = field(default_factory=list)
    spans: dict[str, list[range]] = field(default_factory=dict)
    """The lines of each field, counted from 0, under the keys that `Trace.comments` uses."""


@dataclass
class _Field:
    label: str
    line: int
    lines: list[str]
    comment: str = ""
    """The `#` lines above it."""
    last_line: int = 0
    """Its last that is neither blank nor a comment."""

    @property
    def text(self) -> str:
        return "\n".join(self.lines).strip()


def _fields(text: str, source: str) -> Iterator[_Field]:
    """Cut the text at its labels. A header is a field too, labelled `---`, and so is the `end`."""
    refuse_conflict(text, source)
    current, comments = None, []
    for number, line in enumerate(text.split(_line_end(text)), 1):
        label = _LABEL.match(line)
        rule = re.fullmatch(r"-{3,}|—", line.rstrip())
        if line.startswith("#"):
            comments.append(line.rstrip())
        if label or (rule and not (current and current.label == "---")):
            if current:
                yield current
            name = re.sub(r"[^a-z]", "", label[1].lower()) if label else "---"
            current = _Field(name, number, [line[label.end() :] if label else ""], last_line=number)
            if label:
                current.comment, comments = lines(*comments), []
        elif current and line.rstrip() == "=======" and current.label not in ("---", "finalanswer"):
            raise conflict_error(source, number)
        elif current and current.label == "---":
            current.lines.append("" if rule else line)
        elif current and not line.startswith("#"):
            current.lines.append(line.removeprefix(INDENT))
            current.last_line = number if line.strip() else current.last_line
        elif line.partition(":")[0].strip().lower() in Header.model_fields:
            raise InputError(f"{source}, line {number}: a header needs a line of --- above and below it.")
    if current:
        yield current
        yield _Field("end", 0, [], lines(*comments))


def _line_end(text: str) -> str:
    """A file's own. A carriage return among newlines is part of a field."""
    if text.count("\n") != text.count("\r\n"):
        return "\n"
    return "\r\n" if "\n" in text else "\r"


def read_traces(text: str, source: str, *, unfinished: bool = False) -> list[Located]:
    """Every trace in a text. Lines above the first one, such as a title, are passed over.

    An `unfinished` one needs no action yet.
    """
    groups: list[list[_Field]] = []
    for item in _fields(without_fence(text), source):
        if (item.label == "---" and not item.text) or (item.label == "end" and not (groups and item.comment)):
            continue
        after_header = bool(groups) and groups[-1][-1].label == "---"
        if not groups or item.label == "---" or (item.label == "question" and not after_header):
            groups.append([])
        groups[-1].append(item)
    if not groups:
        raise InputError(f"{source} holds no trace: no line starts with 'Question:'.")
    return [_build(group, source, unfinished) for group in groups]


def read_trace(text: str, source: str) -> Located:
    first, *others = read_traces(text, source)
    if others:
        raise InputError(
            f"{others[0].place}: a second trace begins here, but a file in traces/ holds one. "
            "`nl2sql add FILE` stores each trace of a file apart."
        )
    return first


def _build(fields: list[_Field], source: str, unfinished: bool) -> Located:
    def place(item: _Field) -> str:
        return f"{source}, line {item.line}"

    first = fields[0]
    if sum(len(line) for item in fields for line in item.lines) > MAX_TRACE_BYTES:
        raise InputError(f"{place(first)}: the trace is longer than the limit of {MAX_TRACE_BYTES:,} bytes.")
    header = Header()
    if first.label == "---":
        given = parse_yaml("\n".join(first.lines), source, first.line) or {}
        if not isinstance(given, dict):
            raise InputError(f"{place(first)}: a header holds lines such as 'tags: [joins]'.")
        header, fields = validate(Header, given, place(first)), fields[1:]
    if not fields or fields[0].label != "question" or not fields[0].text:
        raise InputError(f"{place(fields[0] if fields else first)}: a trace starts with 'Question: ...'.")

    question, *rest = fields
    steps: list[dict[str, Any]] = []
    step_places: list[str] = []
    thought, answer = "", None
    comments = {"question": question.comment}
    spans = {"question": [range(question.line - 1, question.last_line)]}
    for item in rest:
        # A thought or an action begins the next step.
        number = len(steps) + (item.label in ("thought", "action"))
        key = item.label if item.label in ("finalanswer", "end") else f"{number} {item.label}"
        comments[key] = lines(comments.get(key, ""), item.comment)
        spans.setdefault(key, []).append(range(item.line - 1, item.last_line))
        if item.label == "end":
            break
        if answer is not None:
            raise InputError(f"{place(item)}: nothing may follow the Final Answer but a new 'Question:'.")
        if item.label == "thought":
            thought = lines(thought, item.text)
        elif item.label == "finalanswer":
            answer = item.text
        elif item.label == "action":
            action, given_input = split_action(item.text)
            if action not in ACTIONS:
                raise InputError(f"{place(item)}: {item.text!r} is not an action. Use {', '.join(ACTIONS)}.")
            inputs = [given_input] if given_input else []
            steps.append({"thought": thought, "action": action, "input": inputs})
            step_places.append(place(item))
            thought = ""
        elif not steps or "observation" in steps[-1]:
            raise InputError(f"{place(item)}: an 'Action:' line must come before this one.")
        elif item.label == "observation":
            steps[-1]["observation"] = item.text
        elif item.text:
            steps[-1]["input"].append(item.text)
            step_places[-1] = place(item)

    if not (steps or unfinished):
        raise InputError(
            f"{place(question)}: the trace has no action. Add the lines 'Action: sql-query' and "
            "'Action Input: SELECT ...', each at the very start of its line."
        )
    for step, step_place in zip(steps, step_places, strict=True):
        if step["action"] == QUERY and len(step["input"]) > 1:
            raise InputError(f"{step_place}: each query needs its own 'Action: sql-query' line.")
        step["input"] = join_inputs(step["input"])
        if step["action"] != "tables" and not step["input"]:
            raise InputError(f"{step_place}: {step['action']} needs an 'Action Input:'.")
    values: dict[str, Any] = {
        "question": question.text,
        "steps": steps,
        "final_thought": thought,
        "answer": answer,
    }
    values["comments"] = {key: comment for key, comment in comments.items() if comment}
    trace = validate(Trace, dict(header) | values, place(question))
    return Located(trace, place(question), step_places, spans)


def with_column_types(text: str, types: dict[str, str]) -> str:
    """A file's text with these in place of those that its header has."""
    entry = r"(?:^|(?<=\r))column[ _-]types[ \t]*:[^\r\n]*(?:(?:\r\n?|\n)[ \t]+[^\r\n]*)*"
    return re.sub(entry, lambda _: header_line("column_types", types), text, count=1, flags=re.I | re.M)


def with_steps(text: str, steps: Sequence[Step], source: str) -> str:
    """A file's text with these steps' inputs and observations. Only the lines of a changed field differ."""
    located, fields = read_trace(text, source), dict[str, str]()
    for number, (old, new) in enumerate(zip(located.trace.steps, steps, strict=True), 1):
        action, given = labelled("Action", new.action), labelled("Action Input", new.input)
        if new.input != old.input and f"{number} actioninput" in located.spans:
            fields |= {f"{number} action": action, f"{number} actioninput": given}
        elif new.input != old.input:
            fields[f"{number} action"] = lines(action, given)
        if new.observation != old.observation:
            fields[f"{number} observation"] = labelled("Observation", new.observation)
    return with_fields(text, fields, source)


def with_fields(text: str, fields: Mapping[str, str], source: str) -> str:
    """`fields` has whole lines, by the keys of `Located.spans`. An empty text takes its field out."""
    spans, end = read_trace(text, source).spans, _line_end(text)
    file_lines: list[str | None] = list(text.split(end))
    for key, written in fields.items():
        numbers = [number for span in spans.get(key, []) for number in span]
        for number in numbers:
            if not (file_lines[number] or "").startswith("#"):
                file_lines[number] = None
        if numbers and written:
            file_lines[numbers[0]] = written.replace("\n", end)
    return end.join(line for line in file_lines if line is not None)
