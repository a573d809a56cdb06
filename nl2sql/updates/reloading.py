"""`reload`, from the new copy to the check of the examples."""

from nl2sql.curation.checking import ExampleProblem, check_store
from nl2sql.errors import InputError
from nl2sql.parts import Parts
from nl2sql.runlog.withholding import Withholding
from nl2sql.sheets.report import Loaded


class Reloaded(Loaded):
    findings: list[ExampleProblem]
    """What `examples check` says of the new data."""


def reload(parts: Parts, withholding: Withholding, encoding: str | None) -> Reloaded:
    if encoding and not parts.copy:
        raise InputError("--encoding is for CSV and TSV files, and this database is not loaded from any.")
    parts.database.engine.close()  # Windows cannot replace a file that is open.
    loaded = parts.copy.reload(encoding) if parts.copy else Loaded()
    withholding.follow()
    parts.linker.read_again()
    problems = check_store(parts.retriever, parts.actions, parts.settings.compared_form)
    return Reloaded(**dict(loaded), findings=problems)
