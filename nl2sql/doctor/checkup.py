"""A whole check: the installation, then each table."""

from collections.abc import Iterator
from pathlib import Path

from nl2sql.catalog.database import Database
from nl2sql.catalog.likely_joins import ProposedJoin, propose_joins
from nl2sql.doctor.columns import column_advice
from nl2sql.doctor.deriving import derivations
from nl2sql.doctor.installation import attempt, check_installation
from nl2sql.doctor.report import Advice, Checkup
from nl2sql.doctor.sample import Sample
from nl2sql.doctor.tables import KeyAdvice, repeated_rows
from nl2sql.doctor.writing import as_yaml, lacking, write_entries
from nl2sql.errors import QueryError, StorageError
from nl2sql.help import HELP_FILE, Help
from nl2sql.progress import track
from nl2sql.runlog.log import RUNS_FILE
from nl2sql.runlog.withholding import Withholding, describe
from nl2sql.settings import Settings
from nl2sql.sql.tables import Table
from nl2sql.words import counted


def check_up(
    settings: Settings, database: Database, root: Path | None, runs: Withholding, *, write: bool
) -> Checkup:
    engine = database.dialect.name
    reach = attempt("Database", lambda: f"{engine}, {counted(len(database.schema().tables), 'table')}.")
    found = Checkup(installation=[*check_installation(settings), reach])
    if not reach.ok:
        return found
    written = database.written_help()
    found.joins = propose_joins(database)
    found.data = [*_hidden_unasked(database, written), *_runs_withheld(runs)]
    found.data += advice_on_data(database, database.schema().stored_tables, found.joins)
    entries = lacking([entry for advice in found.data for entry in advice.entries], written)
    found.proposal = as_yaml(entries)
    if write and root and entries:
        write_entries(root / HELP_FILE, entries)
        found.written = True
    return found


def _hidden_unasked(database: Database, written: Help) -> Iterator[Advice]:
    for table in database.engine.tables():
        if table.name.lower() in database.schema().hidden_tables and not written.table(table.name).hidden:
            yield Advice(
                kind="hidden", table=table.name, message="It is hidden too, as it draws on hidden data."
            )


def _runs_withheld(runs: Withholding) -> Iterator[Advice]:
    try:
        holders = runs.holders()
    except StorageError as error:
        yield Advice(kind="unread", table=RUNS_FILE, message=f"It was not checked. {error}")
        return
    if holders:
        yield Advice(kind="hidden", table=RUNS_FILE, message=describe(holders, len(holders)))


def advice_on_data(database: Database, tables: list[Table], joins: list[ProposedJoin]) -> Iterator[Advice]:
    has_others = len(database.schema().stored_tables) > 1
    notes, keys = database.schema().notes, KeyAdvice(database.schema().keys, joins)
    for table in track(tables, "Checking tables"):
        try:
            sample = Sample.of(database, table)
        except QueryError as error:
            yield Advice(kind="unread", table=table.name, message=f"It was not checked. {error}")
            continue
        if not sample.is_whole:
            yield Advice(
                kind="unread",
                table=table.name,
                message=f"Only its first {len(sample.rows):,} rows were checked.",
            )
        yield from repeated_rows(sample)
        for column in sample.columns:
            yield from column_advice(column, notes.table(table.name).column(column.column.name))
            yield from derivations(column)
        yield from keys.on(sample) if has_others else []
