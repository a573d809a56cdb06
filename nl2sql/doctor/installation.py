"""Whether this machine can run nl2sql. Nothing is downloaded, and no weights are loaded."""

from collections.abc import Callable
from contextlib import closing, suppress
from importlib.util import find_spec

import apsw

from nl2sql.doctor.report import Check
from nl2sql.errors import ModelError, Nl2sqlError
from nl2sql.index_file import IndexConnection
from nl2sql.models import presets
from nl2sql.models.loading import AUTO, check_model
from nl2sql.models.machine import available_cores, free_memory
from nl2sql.models.split_files import part_files
from nl2sql.settings import Settings, is_server_model

_GIGABYTE = 10**9
# Beside the weights: the model's context, the embedder and Python.
_WORKING_MEMORY = 1.2 * _GIGABYTE
_EXTRAS = {"duckdb": "duckdb", "postgres": "psycopg", "mcp": "mcp"}


def check_installation(settings: Settings) -> list[Check]:
    return [
        attempt("Model", lambda: _model(settings)),
        attempt("Memory", lambda: _memory(settings)),
        attempt("llama.cpp", _llama),
        attempt("sqlite-vec", _vector_extension),
        attempt("Extras", _extras),
    ]


def attempt(name: str, describe: Callable[[], str]) -> Check:
    try:
        return Check(name=name, ok=True, detail=describe())
    except (Nl2sqlError, ImportError, OSError, RuntimeError, apsw.Error) as error:
        return Check(name=name, ok=False, detail=str(error))


def _size_on_disk(settings: Settings) -> int:
    with suppress(ModelError):  # The check of the model says what is wrong.
        if settings.model and (file := presets.file_on_disk(settings.model)):
            return sum(part.stat().st_size for part in part_files(file))
    return 0


def _model(settings: Settings) -> str:
    check_model(settings)
    if is_server_model(settings.model):
        return f"{settings.model}, whose server answers."
    if settings.model in (None, "", AUTO):
        here = [name for name, source in presets.PRESETS.items() if source.on_disk()]
        return (
            f"None is named, so `ask` picks one. On disk: {', '.join(here) or 'none, so it downloads one'}."
        )
    if size := _size_on_disk(settings):
        return f"{settings.model}, {size / _GIGABYTE:.1f} GB on disk."
    return f"{settings.model}, which the first question downloads."


def _memory(settings: Settings) -> str:
    free, needed = free_memory(), _WORKING_MEMORY + _size_on_disk(settings)
    text = f"{free / _GIGABYTE:.1f} GB free"
    if free < needed:
        raise ModelError(
            f"{text}, but about {needed / _GIGABYTE:.1f} GB is needed. Free some, or use a smaller model."
        )
    return f"{text}."


def _llama() -> str:
    import llama_cpp

    place = "with GPU offload" if llama_cpp.llama_supports_gpu_offload() else "on the CPU"
    return f"llama-cpp-python {llama_cpp.__version__}, {place}, {available_cores()} cores."


def _vector_extension() -> str:
    with closing(IndexConnection(None)) as connection:
        return f"{connection.execute('SELECT vec_version()').get}, in SQLite {apsw.sqlite_lib_version()}."


def _extras() -> str:
    states = (
        f"{extra} is {'' if find_spec(module) else 'not '}installed" for extra, module in _EXTRAS.items()
    )
    return ", ".join(states) + "."
