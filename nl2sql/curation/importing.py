"""The examples in files to import."""

from collections.abc import Sequence
from pathlib import Path

from nl2sql.curation.entries import Layout, files_in, read_entries
from nl2sql.curation.intake import Batch
from nl2sql.curation.records import NotAnExampleError, is_header, read_record
from nl2sql.curation.sources import stamped
from nl2sql.errors import InputError
from nl2sql.trace_file import Located

_EXAMPLES = Layout(is_header, "a 'question' and a 'sql' column")


def read_import(paths: Sequence[Path], encoding: str) -> Batch:
    batch = Batch()
    for path in paths:
        files = files_in(path)
        for file in files:
            try:
                _read_file(file, encoding, batch)
            except InputError as error:
                if len(files) == len(paths) == 1:
                    raise
                batch.invalid.append(str(error))
    if not (batch.submissions or batch.invalid or batch.not_examples):
        raise InputError(f"There are no examples in {', '.join(map(str, paths))}.")
    return batch


def _read_file(path: Path, encoding: str, batch: Batch) -> None:
    origin = f"import {path.name}"
    for entry in read_entries(path, encoding, _EXAMPLES):
        try:
            if isinstance(entry, InputError):
                raise entry
            place, given = entry
            is_trace = isinstance(given, Located)
            batch.submissions.append(
                stamped(given, origin) if is_trace else read_record(given, place, origin)
            )
        except NotAnExampleError as kind:
            batch.not_examples[str(kind)] += 1
        except InputError as error:
            batch.invalid.append(str(error))
