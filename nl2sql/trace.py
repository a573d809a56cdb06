"""A ReAct trace: the type that stored examples and live runs share, and how it is written."""

import json
import re
from datetime import date
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import AfterValidator, BaseModel, Field, field_validator, model_validator

from nl2sql.documents import TypedByHand, read_date, validate
from nl2sql.errors import InputError
from nl2sql.files import MEGABYTE
from nl2sql.sql.text import display_name, straighten_quotes, unquote

QUERY = "sql-query"
ACTIONS = ("tables", "schema", "help", QUERY)
MAX_TRACE_BYTES = MEGABYTE // 10

LABELS = r"question|thought|action[ \xa0_]?input(?:[ \xa0]?\d+)?|action|observation|final[ \xa0_]?answer"
INDENT = "  "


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
    source: Literal["model", "variant", "mended", "stored", "adapted", "example", "starter", "edited"] = (
        "model"
    )
    """Only in a live run: who wrote the step. A variant is another reply to an earlier turn."""
    turn: int = 0
    """Only in a live run: how many of its own replies the model's prompt held."""
    is_look: bool = False
    """Only in a live run: the query was a look around, and no try at the answer."""

    @model_validator(mode="after")
    def _tidy_input(self) -> Self:
        self.input = unwrap_code(straighten_quotes(unwrap_code(self.input)))
        return self


class Header(TypedByHand):
    tags: list[Text] = Field(default_factory=list)
    pinned: bool = False
    origin: Text = ""
    added: date | None = None
    column_types: dict[str, str] = Field(default_factory=dict)
    """Those that its query was written for, by `table.column`."""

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

    @field_validator("column_types", mode="before")
    @classmethod
    def _read_cell(cls, given: Any) -> Any:
        """An exported table holds them as JSON."""
        return json.loads(given) if isinstance(given, str) and given.startswith("{") else given


class Trace(Header):
    question: Annotated[Text, AfterValidator(_filled)]
    steps: list[Step] = Field(default_factory=list)
    final_thought: Text = ""
    answer: Text = ""
    comments: dict[str, str] = Field(default_factory=dict)
    """The `#` lines, by what they stand above, such as `question`, `2 action` or `end`."""

    @property
    def sql(self) -> str | None:
        """The last query."""
        return next((step.input for step in reversed(self.steps) if step.action == QUERY), None)

    @property
    def looks(self) -> list[Step]:
        """The steps that look around: all before the last query, which is the one that answers."""
        queries = [number for number, step in enumerate(self.steps) if step.action == QUERY]
        return self.steps[: queries[-1]] if queries else self.steps


def pair(question: str, sql: str, source: str, **header: Any) -> Trace:
    """The shortest trace: a question and its query."""
    if not question.strip() or not unwrap_code(sql.strip()):
        raise InputError(f"{source}: the {'SQL' if question.strip() else 'question'} is empty.")
    return validate(
        Trace, {"question": question, "steps": [{"action": QUERY, "input": sql}], **header}, source
    )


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


# Writing


def labelled(label: str, text: str) -> str:
    """One field. Its further lines are indented, so that none of them can pass for a label."""
    return f"{label}: " + text.replace("\n", "\n" + INDENT) if text else ""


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
    fields = [("question", "Question", trace.question)]
    for number, step in enumerate(trace.steps, 1):
        fields += [
            (f"{number} thought", "Thought", step.thought),
            (f"{number} action", "Action", step.action),
            (f"{number} actioninput", "Action Input", step.input),
            (f"{number} observation", "Observation", step.observation),
        ]
    fields += [(f"{len(trace.steps) + 1} thought", "Thought", trace.final_thought)]
    fields += [("finalanswer", "Final Answer", trace.answer), ("end", "", "")]
    written = (lines(trace.comments.get(place, ""), labelled(label, text)) for place, label, text in fields)
    return lines(*written) + "\n"


def write_trace(trace: Trace) -> str:
    header = trace.model_dump(include=set(Header.model_fields), exclude_defaults=True)
    if not header:
        return write_body(trace)
    return lines("---", *(header_line(key, value) for key, value in header.items()), "---", write_body(trace))


def header_line(key: str, value: object) -> str:
    return f"{key}: {_yaml_value(value)}"


def _yaml_value(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_yaml_value, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(header_line(_yaml_value(key), item) for key, item in value.items())}}}"
    if not isinstance(value, str):
        return str(value).lower()
    if re.fullmatch(r"\w[\w ./-]*(?<! )", value) and value != "null":
        return value
    return yaml.safe_dump(value, default_style='"', width=MAX_TRACE_BYTES, allow_unicode=True).strip()
