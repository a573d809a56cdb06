"""`reload`, from the new copy to the check of the examples."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from nl2sql.curation.checking import ExampleProblem, check_store
from nl2sql.errors import InputError
from nl2sql.parts import Parts
from nl2sql.runlog.withholding import Hiding, Withholding
from nl2sql.settings import write_settings
from nl2sql.updates.report import Reloaded

if TYPE_CHECKING:
    from nl2sql.updates.kept import Kept

__all__ = ["Reloaded", "reload"]


def reload(parts: Parts, withholding: Withholding, encoding: str | None) -> Reloaded:
    from nl2sql.updates.kept import kept_answers  # Late, as few commands need them.
    from nl2sql.updates.spreadsheets import load_again

    if encoding and not parts.copy:
        raise InputError("--encoding is for CSV and TSV files, and this database is not loaded from any.")
    parts.database.written_help()  # If it cannot be read, nothing says what may be shown.
    hiding = withholding.hiding()
    parts.store.refresh()
    answers = kept_answers(parts.root, parts.log, parts.store.using(lambda index: index.examples()))
    parts.database.engine.close()  # Windows cannot replace a file that is open.
    if parts.copy:
        report = load_again(parts, parts.copy.settings().changed({"encoding": encoding}), hiding, answers)
        if encoding:
            write_settings(parts.copy.root, replace=True, encoding=encoding)
        try:
            parts.database.schema()
        except InputError as error:  # help.yaml names what is gone, and the report says how to mend that.
            report.findings = [ExampleProblem(kind="broken", message=str(error))]
            return report
    else:
        report = _against_recorded(parts, hiding, answers)
    withholding.follow()
    parts.linker.read_again()
    report.findings = check_store(parts.retriever, parts.actions, parts.settings.compared_form)
    return report


def _against_recorded(parts: Parts, hiding: Hiding, answers: Sequence["Kept"]) -> Reloaded:
    """A database has no old copy."""
    from nl2sql.updates.answers import Rerun

    report, told = Reloaded(), json.loads(parts.index_file.using(lambda db: db.fact("told")) or "{}")
    parts.database.schema()  # A fault in help.yaml is no fault of each query.
    Rerun(parts.log, hiding, parts.database, told=told).compare(answers, report)
    parts.index_file.using(lambda db: db.set_fact("told", json.dumps(told)))
    return report
