"""Expected failures. Each message names the cause and, where it can, what to do next."""

from collections.abc import Iterable


class Nl2sqlError(Exception):
    """The base of every failure that nl2sql expects."""


class InputError(Nl2sqlError):
    """A file, setting or argument cannot be used as it stands."""


class EncodingError(InputError):
    """A file is not text in the encoding that it was read in. The user can name another."""


class ChangedError(InputError):
    """What was to be changed is no longer as the user saw it."""


class StorageError(Nl2sqlError):
    """One of the workspace's own files cannot be read or written."""


class ModelError(Nl2sqlError):
    """A language model or embedder cannot be fetched, loaded or run."""


class ReplyError(ModelError):
    """The model gave no reply to one prompt. Another prompt might get one."""


class DatabaseError(Nl2sqlError):
    """The user's database cannot be reached, whatever the query."""


class QueryError(Nl2sqlError):
    """One query or action failed. Another might succeed, so the model is told and goes on."""


class UnknownColumnError(QueryError):
    def __init__(self, message: str, column: str) -> None:
        super().__init__(message)
        self.column = column


class UnknownTableError(QueryError):
    def __init__(self, message: str, table: str) -> None:
        super().__init__(message)
        self.table = table


class TimeLimitError(QueryError):
    """The query was stopped at its time limit."""


class WriteRefusedError(QueryError):
    """The statement would have done more than read."""


def closest(name: str, candidates: Iterable[str], limit: int = 3, cutoff: int = 62) -> list[str]:
    """The candidates that a misspelt name most likely meant, best first."""
    from rapidfuzz import fuzz, process, utils

    matches = process.extract(
        name,
        list(dict.fromkeys(candidates)),
        scorer=fuzz.WRatio,
        processor=utils.default_process,
        score_cutoff=cutoff,
        limit=limit,
    )
    return [match[0] for match in matches]
