"""Rows that are left out, or counted apart, because they spell a value in another way."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from nl2sql.basis.rows import Rows
from nl2sql.basis.tally import LeftOut
from nl2sql.catalog.spellings import rough
from nl2sql.engines.base import Row
from nl2sql.sql.clauses import group_keys
from nl2sql.sql.measures import measures
from nl2sql.sql.parsed import Condition
from nl2sql.sql.tables import ColumnRef
from nl2sql.sql.text import quote_string
from nl2sql.words import bare, counted, listed, shorten


def under_filters(rows: Rows, conditions: list[Condition]) -> Iterator[LeftOut]:
    probes = rows.probes
    by_column: dict[ColumnRef, list[Condition]] = defaultdict(list)
    for one in conditions:
        if one.ref and one.is_text_match:
            by_column[one.ref] += [one] if one.subject.parent_select is rows.select else []
    for ref, own in by_column.items():
        named = dict.fromkeys(one.text for one in own)
        rivals = {
            other: text
            for text in named
            for other in [*probes.spellings(ref, text), *probes.listings(ref, text)]
            if other not in named and not probes.lacks(ref, text)
        }
        if not rivals:
            continue
        column = rows.text(own[0].subject)
        others = [
            rows.text(part)
            for part in rows.filters
            if ref not in map(rows.parsed.resolve, part.find_all(exp.Column))
        ]
        tests = [
            f"{column} {word} ({', '.join(map(quote_string, texts))})"
            for word, texts in (("IN", list(rivals)[:500]), ("NOT IN", named))
        ]
        by_value = replace(
            rows.clauses.over_rows(column, "COUNT(*)"),
            conditions=[*others, *tests],
            group="GROUP BY 1",
            order="ORDER BY 1",
        )
        if found := probes.all_rows(str(by_value)):
            count, texts = sum(int(row[1] or 0) for row in found), [str(row[0]) for row in found]
            meant = " or ".join(
                dict.fromkeys(quote_string(rivals[text]) for text in texts[:5] if text in rivals)
            )
            spelt = listed(list(map(quote_string, texts)), 5)
            text = f"{rows.column_name(ref)} also holds {spelt} in {counted(count, 'row')}, "
            yield LeftOut(
                "split_off",
                count,
                f"{text}which the query does not count as {meant}.",
                "other_spellings",
                True,
            )


def among_groups(rows: Rows) -> Iterator[LeftOut]:
    select = rows.select
    groupings = [[rows.parsed.spelt_out(key, select) for key in group_keys(select)]]
    groupings += [[measure.value] for measure in measures(select) if measure.is_distinct and measure.value]
    if select.args.get("distinct") and not (groupings[0] or select.is_star or measures(select)):
        groupings.append([item.unalias() for item in select.expressions])
    for keys in groupings:
        refs = [
            ref for key in keys for column in key.find_all(exp.Column) if (ref := rows.parsed.resolve(column))
        ]
        if not any(isinstance(value, str) for ref in refs for value in rows.probes.first_values(ref)):
            continue
        texts = list(map(rows.text, keys))
        groups = replace(
            rows.clauses.over_rows("COUNT(*)", *texts),
            group=f"GROUP BY {', '.join(texts)}",
            order="ORDER BY 1 DESC, 2",
        )
        if split := _split_groups(rows.probes.all_rows(str(groups)) or []):
            count = sum(int(row[0] or 0) for alike in split for row in alike[1:])
            place = next(n for n in range(1, len(keys) + 1) if split[0][0][n] != split[0][1][n])
            spelt = listed([quote_string(shorten(str(row[place]), 40)) for row in split[0]], 5)
            more = f" So are the spellings of {counted(len(split) - 1, 'more value')}." if split[1:] else ""
            text = f"{rows.name(keys[place - 1])} holds {spelt}, which are counted apart.{more}"
            yield LeftOut("split_off", count, text, "other_spellings", is_large=True)


def _split_groups(groups: list[Row]) -> list[list[Row]]:
    """Each group is a count and its values. Gives those that differ only in spelling, together."""
    for key in (rough, bare):
        alike: dict[tuple[object, ...], list[Row]] = defaultdict(list)
        for row in groups:
            alike[tuple(key(cell) if isinstance(cell, str) else cell for cell in row[1:])].append(row)
        split = [rows for rows in alike.values() if len(rows) > 1]
        groups = [row for rows in split for row in rows]
    return split
