"""An example's steps, run on today's data and in today's names, so that it need not store their results."""

import json
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from nl2sql.catalog.actions import Actions, describe_result
from nl2sql.catalog.real_names import respelt
from nl2sql.catalog.schema import Schema
from nl2sql.engines.base import Result, Row
from nl2sql.errors import QueryError
from nl2sql.examples.constants import constants, is_cell, written_rows
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.positions import apply_edits, span
from nl2sql.sql.syntax import table_names, without_numbered_aliases
from nl2sql.sql.text import compact, display_name, quote_string
from nl2sql.trace import QUERY, Step, Trace
from nl2sql.words import replace_word, shorten

# Enough to show what a step is good for. Every token of an example is read for every question.
_SHOWN_ROWS, _SHOWN_LENGTH = 4, 500


@dataclass
class Rehearsed:
    """One step. It is run only when its result is first wanted."""

    stored: Step
    actions: Actions
    schema: Schema

    @property
    def is_query(self) -> bool:
        return self.stored.action == QUERY

    @cached_property
    def parsed(self) -> ParsedQuery:
        return self.schema.parse_as_meant(self.stored.input if self.is_query else "")

    @cached_property
    def constants(self) -> list[str]:
        return [literal.name for literal in constants(self.parsed)]

    @cached_property
    def result(self) -> Result | None:
        with suppress(QueryError):
            return self.actions.query(self.parsed.sql) if self.is_query else None
        return None

    @cached_property
    def observation(self) -> str:
        """Empty if the step fails, or takes too long."""
        if self.is_query:
            return describe_result(self.result).text if self.result else ""
        with suppress(QueryError):
            return self.actions.run(self.stored.action, self.stored.input).text
        return ""

    def holds(self, constant: str) -> bool:
        return any(is_cell(constant, cell) for row in self.rows for cell in row)

    @property
    def rows(self) -> list[Row]:
        return self.result.rows if self.result else []


class Rehearsal:
    def __init__(self, trace: Trace, actions: Actions, schema: Schema) -> None:
        self.trace, self._actions, self.schema = trace, actions, schema
        steps = [Rehearsed(step, actions, schema) for step in trace.steps]
        self.looks = steps[: len(trace.looks)]
        self.last = steps[len(self.looks)] if trace.sql else None

    def taken_after(self, look: Rehearsed) -> list[str]:
        """The constants of the later queries, which may have come from this step."""
        steps = [*self.looks, *filter(None, [self.last])]
        later = steps[[id(step) for step in steps].index(id(look)) + 1 :]
        return [constant for step in later for constant in step.constants if constant not in look.constants]

    def searches(self) -> list[Step]:
        """The queries before the last, with all that they return today."""
        return [
            Step(action=QUERY, input=look.parsed.sql, observation=json.dumps(look.rows))
            for look in self.looks
            if look.is_query
        ]

    def in_todays_names(self) -> list[Step]:
        """The looks, without their observations. Nothing is run."""
        return [self._rewritten(look, {}) for look in self.looks]

    def as_shown(self, *, with_last_rows: bool) -> list[Step]:
        """The looks and the last query, as if they had been written today."""
        shown = []
        newer: dict[str, str] = {}
        for look in self.looks:
            shown.append(self._rewritten(look, newer))
            shown[-1].observation = self._briefly(look, self.taken_after(look))
            newer |= self._changed_values(look)
        if self.last:
            shown.append(self._rewritten(self.last, newer))
            shown[-1].observation = self._briefly(self.last, []) if with_last_rows else ""
        return shown

    def _rewritten(self, step: Rehearsed, newer: dict[str, str]) -> Step:
        thought = step.stored.thought
        for old, new in (self._plain_names | newer).items():
            thought = replace_word(thought, old, new)
        return Step(thought=thought, action=step.stored.action, input=self._input(step, newer))

    def _input(self, step: Rehearsed, newer: dict[str, str]) -> str:
        if step.is_query:
            edits = [
                (*span(one), quote_string(newer[one.name]) if one.is_string else newer[one.name])
                for one in (constants(step.parsed) if newer else [])
                if one.name in newer and "start" in one.meta
            ]
            sql = without_numbered_aliases(apply_edits(step.parsed.sql, edits))
            return compact(respelt(sql, self.schema, real=False))
        with suppress(QueryError):
            table, column = self._actions.table_and_column(step.stored.input)
            if column and column.real_name:
                return f"{display_name(table.name)} {display_name(column.name)}"
        return step.stored.input

    def _briefly(self, step: Rehearsed, taken: list[str]) -> str:
        if step.result is None:
            return shorten(step.observation or step.stored.observation, _SHOWN_LENGTH)
        # The row that the example goes on to use must be among the few that are shown.
        used = [n for n, row in enumerate(step.rows) if any(is_cell(c, cell) for c in taken for cell in row)]
        first = sorted(list(dict.fromkeys([*used, *range(len(step.rows))]))[:_SHOWN_ROWS])
        order = dict.fromkeys([*first, *range(len(step.rows))])
        result = step.result.model_copy(update={"rows": [step.rows[number] for number in order]})
        return describe_result(result, _SHOWN_ROWS).text

    def _changed_values(self, look: Rehearsed) -> dict[str, str]:
        """What was copied from a look's one row, with what stands in its place today."""
        then = written_rows(look.stored.observation) or []
        if not (len(then) == len(look.rows) == 1 and len(then[0]) == len(look.rows[0])):
            return {}
        return {
            constant: str(new)
            for constant in self.taken_after(look)
            for old, new in zip(then[0], look.rows[0], strict=True)
            if is_cell(constant, old) and not is_cell(constant, new)
            if new is not None and isinstance(old, str) == isinstance(new, str)
            if not str(new).startswith("-")  # The sign is no part of a constant.
        }

    @cached_property
    def _plain_names(self) -> dict[str, str]:
        if self.schema.is_as_stored:
            return {}
        tables = (self.schema.table(name) for name in table_names(self.trace.sql or "").values())
        return {c.real_name: c.name for table in tables if table for c in table.columns if c.real_name}
