"""YAML, JSON and TOML as people type them, with limits, and with errors that name the place."""

import json
import re
import tomllib
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date, datetime
from functools import partial
from typing import Any, Self, TypeVar

import pydantic
import yaml

from nl2sql.errors import InputError, closest

MAX_YAML_DEPTH = 32
MAX_YAML_VALUES = 2_000_000
Entry = TypeVar("Entry")

any_case = pydantic.BeforeValidator(lambda given: given.strip().lower() if isinstance(given, str) else given)
_CURLY_PAIR = re.compile(r"[“”„]([^“”\n]*)[”“]|(?<!\w)‘([^‘\n]*?)’(?!\w)")
_CONFLICT_MARK = re.compile(r"^(<{7}|\|{7}|>{7})( |\r?$)", re.MULTILINE)


class _TextLoader(yaml.CBaseLoader):
    """Reads every scalar as text or null, so that the code `NO` is not false and `007` is not 7."""

    def construct_scalar(self, node: Any) -> Any:
        if node.style:
            return node.value
        if node.value in ("", "~", "null"):
            return None
        quoted = _CURLY_PAIR.fullmatch(node.value)
        return node.value[1:-1] if quoted else node.value

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping = super().construct_mapping(node, deep)
        seen = set()
        for key, _ in node.value:
            if key.value in seen:
                problem = f"{key.value!r} appears twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value)
        return mapping


def _check_yaml_size(text: str, source: str) -> None:
    """Measure the document, aliases expanded, before anything is built from it."""
    total = 0
    open_collections: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}
    for event in yaml.parse(text, Loader=_TextLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, total))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = open_collections.pop()
            sizes[anchor] = total - before
        total += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(open_collections) > MAX_YAML_DEPTH:
            raise InputError(f"{source} is nested deeper than the limit of {MAX_YAML_DEPTH} levels.")
        if total > MAX_YAML_VALUES:
            raise InputError(f"{source} holds more than the limit of {MAX_YAML_VALUES:,} values.")


def without_fence(text: str) -> str:
    """Blank the code fence around a text that was copied from a chat, keeping its line numbers."""
    if not (opening := re.match(r"(\s*)```\w*(?=[\r\n])", text)) or not text.rstrip().endswith("```"):
        return text
    return opening[1] + text[opening.end() :].rstrip().removesuffix("```")


def refuse_conflict(text: str, source: str, first_line: int = 1) -> None:
    """Half of such a file is the other side's, however well it reads."""
    if mark := _CONFLICT_MARK.search(text):
        raise conflict_error(source, first_line + text.count("\n", 0, mark.start()))


def conflict_error(source: str, line: int) -> InputError:
    return InputError(
        f"{source}, line {line}: this is a mark of an unresolved git merge conflict. "
        "Keep the right lines, and remove those that start with <<<<<<<, ======= or >>>>>>>."
    )


def _parse(parse: Callable[[str], Any], text: str) -> Any:
    """Parse as written; failing that, as if no word processor had curled the quotes."""
    text = without_fence(text)
    try:
        return parse(text)
    except (ValueError, yaml.YAMLError):
        straight = _CURLY_PAIR.sub(lambda pair: f'"{pair[0][1:-1]}"', text).replace("\xa0", " ")
        if straight == text:
            raise
        return parse(straight)


def parse_yaml(text: str, source: str, first_line: int = 1) -> Any:
    def load(candidate: str) -> Any:
        _check_yaml_size(candidate, source)
        return yaml.load(candidate, Loader=_TextLoader)

    refuse_conflict(text, source, first_line)
    try:
        return _parse(load, text)
    except yaml.MarkedYAMLError as error:
        line = first_line + (error.problem_mark.line if error.problem_mark else 0)
        advice = "Indent with spaces, not tabs." if "\t" in text else "Quote any text that holds a colon."
        raise InputError(f"{source}, line {line}: not valid YAML ({error.problem}). {advice}") from error
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{source} is not valid YAML: {error}") from error


def parse_json(text: str, source: str, **options: Any) -> Any:
    """`options` are those of `json.loads`."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        mapping = dict(pairs)
        if len(mapping) < len(pairs):
            raise ValueError(f"{Counter(key for key, _ in pairs).most_common(1)[0][0]!r} appears twice")
        return mapping

    try:
        return _parse(partial(json.loads, object_pairs_hook=without_repeats, **options), text)
    except RecursionError as error:
        raise InputError(f"{source}: the JSON is nested too deeply.") from error
    except ValueError as error:
        refuse_conflict(text, source)
        raise InputError(f"{source}: not valid JSON ({error}).") from error


def parse_toml(text: str, source: str, load: Callable[[str], Any] = tomllib.loads) -> Any:
    try:
        return _parse(load, re.sub("\r\n?", "\n", text))
    except (ValueError, RecursionError) as error:
        refuse_conflict(text, source)
        raise InputError(f'{source} is not valid TOML: {error}. Write text as key = "text".') from error


def read_date(text: str) -> date:
    """A date in any common spelling that has one reading. A time of day after it is dropped."""
    day = " ".join(re.findall(r"\d+|[^\W\d]+", re.split(r"[T ]\d\d?:\d\d", text)[0]))
    readings = set()
    for layout in ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y"):
        with suppress(ValueError):
            readings.add(datetime.strptime(day, layout).date())
    if len(readings) != 1:
        problem = "could be day first or month first" if readings else "is not a full date"
        raise ValueError(f"{text!r} {problem}. Write it with the year first, as in 2026-03-14")
    return readings.pop()


def plain_key(key: object) -> str:
    return re.sub(r"[\s-]+", "_", str(key).strip().lower())


def look_up(entries: Mapping[str, Entry], name: str) -> Entry | None:
    """The entry under a name, in whatever letter case the user typed it."""
    if name in entries:
        return entries[name]
    return next((entry for key, entry in entries.items() if key.lower() == name.lower()), None)


class TypedByHand(pydantic.BaseModel):
    """A mapping whose keys may be in any letter case. An unknown key is a typo, so it is refused."""

    model_config = pydantic.ConfigDict(extra="forbid")

    @pydantic.model_validator(mode="wrap")
    @classmethod
    def _tidy_keys(cls, given: Any, validate: pydantic.ModelWrapValidatorHandler[Self]) -> Self:
        if not isinstance(given, dict):
            return validate(given)
        tidy = {plain_key(key): value for key, value in given.items()}
        if len(tidy) < len(given):
            raise ValueError("one key is given twice, in two spellings")
        for key in tidy:
            if key not in cls.model_fields:
                meant = closest(key, cls.model_fields, 1)
                advice = f"Did you mean {meant[0]}?" if meant else f"Keys: {', '.join(cls.model_fields)}."
                raise ValueError(f"unknown key {key!r}. {advice}")
        return validate({key: value for key, value in tidy.items() if value is not None})


Validated = TypeVar("Validated", bound=pydantic.BaseModel)


def validate(model: type[Validated], given: Any, source: str) -> Validated:
    try:
        return model.model_validate(given)
    except pydantic.ValidationError as error:
        problems = [
            ": ".join(filter(None, [".".join(map(str, problem["loc"])), problem["msg"]]))
            for problem in error.errors()
        ]
        raise InputError(f"{source}: " + "; ".join(problems).replace("Value error, ", "")) from error
