"""A ReAct trace: the type that stored examples and live runs share, with its reader and writer."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import AfterValidator, BaseModel, Field, field_validator, model_validator

from nl2sql.documents import TypedByHand, parse_yaml, read_date, validate, without_fence
from nl2sql.errors import InputError
from nl2sql.files import MEGABYTE
from nl2sql.sql.text import display_name, straighten_quotes, unquote

QUERY = "sql-query"
ACTIONS = ("tables", "schema", "help", QUERY)
MAX_TRACE_BYTES = MEGABYTE // 10

LABELS = r"question|thought|action[ _]?input(?: ?\d+)?|action|observation|final[ _]?answer"
_LABEL = re.compile(rf"({LABELS})[ \t]*[:：]", re.IGNORECASE)
_INDENT = "  "


def _storable(text: str) -> str:
    if re.search("[\ud800-\udfff]", text):
        raise ValueError("holds bytes that are not text")
    return text.strip()


def _filled(text: str) -> str:
    if not text:
        raise ValueError("is empty")
    return text


Text = Annotated[str, AfterValidator(_storable)]


def unwrap_code(text: str) -> str:
    """Take off the code fence or backticks around an input."""
    while wrapped := re.fullmatch(r"```(?:sql(?:ite)?\b)?(.*)```|`([^`]*)`", text, re.DOTALL | re.IGNORECASE):
        text = (wrapped[1] or wrapped[2] or "").strip()
    return text


def action_name(text: str) -> str:
    """`SQL Query` and `sql_query` are `sql-query`."""
    return re.sub(r"[\s_–-]+", "-", text.strip("`'\"*[]. \t\r\n").lower())


class Step(BaseModel):
    thought: Text = ""
    action: Text
    input: Text = ""
    observation: Text = ""
    failed: bool = False
    """Only in a live run: the observation is an error or a correction."""
    source: Literal["model", "variant", "mended", "stored", "adapted"] = "model"
    """Only in a live run: who wrote the step. A variant is another reply to an earlier turn."""
    turn: int = 0
    """Only in a live run: how many of its own replies the model's prompt held."""

    @model_validator(mode="after")
    def _tidy_input(self) -> Self:
        self.input = unwrap_code(straighten_quotes(unwrap_code(self.input)))
        return self


class Header(TypedByHand):
    tags: list[Text] = Field(default_factory=list)
    pinned: bool = False
    origin: Text = ""
    added: date | None = None

    @field_validator("tags", mode="before")
    @classmethod
    def _split_tags(cls, given: Any) -> Any:
        """Commas and semicolons always separate tags, so that a list of them fits in one cell."""
        if isinstance(given, list) and all(isinstance(tag, str) for tag in given):
            given = ",".join(given)
        if not isinstance(given, str):
            return given
        return list(dict.fromkeys(tag.strip() for tag in re.split("[,;]", given) if tag.strip()))

    @field_validator("added", mode="before")
    @classmethod
    def _read_date(cls, given: Any) -> Any:
        return read_date(given) if isinstance(given, str) else given


class Trace(Header):
    question: Annotated[Text, AfterValidator(_filled)]
    steps: list[Step] = Field(default_factory=list)
    final_thought: Text = ""
    answer: Text = ""

    @property
    def sql(self) -> str | None:
        """The last query."""
        return next((step.input for step in reversed(self.steps) if step.action == QUERY), None)


def pair(question: str, sql: str, source: str, **header: Any) -> Trace:
    """The shortest trace: a question and its query."""
    if not question.strip() or not unwrap_code(sql.strip()):
        raise InputError(f"{source}: the {'SQL' if question.strip() else 'question'} is empty.")
    return validate(
        Trace, {"question": question, "steps": [{"action": QUERY, "input": sql}], **header}, source
    )


# Writing


def labelled(label: str, text: str) -> str:
    """One field. Its further lines are indented, so that none of them can pass for a label."""
    return f"{label}: " + text.replace("\n", "\n" + _INDENT) if text else ""


def lines(*fields: str) -> str:
    return "\n".join(filter(None, fields))


def write_action(step: Step) -> str:
    return lines(
        labelled("Thought", step.thought),
        labelled("Action", step.action),
        labelled("Action Input", step.input),
    )


def write_ending(trace: Trace) -> str:
    return lines(labelled("Thought", trace.final_thought), labelled("Final Answer", trace.answer))


def write_body(trace: Trace) -> str:
    steps = [lines(write_action(step), labelled("Observation", step.observation)) for step in trace.steps]
    return lines(labelled("Question", trace.question), *steps, write_ending(trace)) + "\n"


def write_trace(trace: Trace) -> str:
    header = trace.model_dump(include=set(Header.model_fields), exclude_defaults=True)
    if not header:
        return write_body(trace)
    entries = [f"{key}: {_yaml_value(value)}\n" for key, value in header.items()]
    return f"---\n{''.join(entries)}---\n{write_body(trace)}"


def _yaml_value(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_yaml_value, value))}]"
    if not isinstance(value, str):
        return str(value).lower()
    if re.fullmatch(r"\w[\w ./-]*", value) and value != "null":
        return value
    return yaml.safe_dump(value, default_style='"', width=MAX_TRACE_BYTES, allow_unicode=True).strip()


# Reading


@dataclass
class Located:
    """A trace and where it was read, so that a message can point to the place."""

    trace: Trace
    place: str
    step_places: list[str] = field(default_factory=list)


@dataclass
class _Field:
    label: str
    line: int
    lines: list[str]

    @property
    def text(self) -> str:
        return "\n".join(self.lines).strip()


def _fields(text: str, source: str) -> Iterator[_Field]:
    """Cut the text at its labels. A header is a field too, labelled `---`."""
    # Only a file's own line ends are changed: a carriage return among newlines is part of a field.
    if text.count("\n") == text.count("\r\n"):
        text = text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")
    current = None
    for number, line in enumerate(text.split("\n"), 1):
        label = _LABEL.match(line)
        rule = re.fullmatch(r"-{3,}|—", line.rstrip())
        if label or (rule and not (current and current.label == "---")):
            if current:
                yield current
            name = re.sub(r"[^a-z]", "", label[1].lower()) if label else "---"
            current = _Field(name, number, [line[label.end() :] if label else ""])
        elif current and current.label == "---":
            current.lines.append("" if rule else line)
        elif current and not line.startswith("#"):
            current.lines.append(line.removeprefix(_INDENT))
        elif line.partition(":")[0].strip().lower() in Header.model_fields:
            raise InputError(f"{source}, line {number}: a header needs a line of --- above and below it.")
    if current:
        yield current


def read_traces(text: str, source: str) -> list[Located]:
    """Every trace in a text. Lines above the first one, such as a title, are passed over."""
    groups: list[list[_Field]] = []
    for item in _fields(without_fence(text), source):
        if item.label == "---" and not item.text:
            continue
        after_header = bool(groups) and groups[-1][-1].label == "---"
        if not groups or item.label == "---" or (item.label == "question" and not after_header):
            groups.append([])
        groups[-1].append(item)
    if not groups:
        raise InputError(f"{source} holds no trace: no line starts with 'Question:'.")
    return [_build(group, source) for group in groups]


def read_trace(text: str, source: str) -> Located:
    first, *others = read_traces(text, source)
    if others:
        raise InputError(
            f"{others[0].place}: a second trace begins here, but a file in traces/ holds one. "
            "`nl2sql add FILE` stores each trace of a file apart."
        )
    return first


def _build(fields: list[_Field], source: str) -> Located:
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
    for item in rest:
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

    if not steps:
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
    values = {"question": question.text, "steps": steps, "final_thought": thought, "answer": answer}
    return Located(validate(Trace, dict(header) | values, place(question)), place(question), step_places)


def split_action(text: str) -> tuple[str, str]:
    """An action's name, and any input that was written after it, as in `schema games`."""
    named = re.match(r"[`'\"*\[]*(sql[\s_–-]?query|tables|schema|help)\b[`'\"*\]]*:?", text, re.IGNORECASE)
    if not named:
        return action_name(text.partition("\n")[0]), ""
    action = QUERY if named[1].lower().startswith("sql") else named[1].lower()
    return action, text[named.end() :].strip()


def join_inputs(inputs: list[str]) -> str:
    """Numbered inputs, a table and a column, as one."""
    names = [unwrap_code(text) for text in inputs]
    return names[0] if len(names) == 1 else " ".join(display_name(unquote(name)) for name in names if name)
