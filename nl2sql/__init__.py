"""Ask a database questions in plain language, on your own machine."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nl2sql.errors import Nl2sqlError

if TYPE_CHECKING:
    from nl2sql.runlog.record import Answer, Run
    from nl2sql.workspace import Workspace, init, open

__all__ = ["Answer", "Nl2sqlError", "Run", "Workspace", "init", "open"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `nl2sql --help` does not wait for them.
    if name in __all__:
        return getattr(import_module("nl2sql.workspace"), name)
    raise AttributeError(f"module 'nl2sql' has no attribute {name!r}")
