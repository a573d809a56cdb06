"""Settings. An argument beats an `NL2SQL_*` variable, which beats `nl2sql.toml`."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from nl2sql.documents import TypedByHand, any_case, parse_toml, plain_key, validate
from nl2sql.errors import InputError
from nl2sql.files import DEFAULT_ENCODING, MEGABYTE, expand_home, read_text, write_atomically

SETTINGS_FILE = "nl2sql.toml"
SHEETS_FILE = "sheets.sqlite"
SHEET_SETTINGS = ("sources", "encoding", "sheets")
DEFAULT_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"

Retrieval = Literal["masked", "plain", "static", "none"]
ColumnReading = Literal[
    "text",
    "number",
    "decimal-comma",
    "day-first",
    "month-first",
    "serial-date",
    "month",
    "time",
    "hours",
    "minutes",
    "true-false",
]


def _as_texts(value: Any) -> Any:
    """One value needs no brackets, and a code such as -999 no quotes."""
    items = value if isinstance(value, list | tuple) else [value]
    return [
        str(item).strip() if isinstance(item, str | int | float | os.PathLike) else item for item in items
    ]


Texts = Annotated[list[str], BeforeValidator(_as_texts)]


def _locations(value: Any) -> Any:
    if all(isinstance(one, str) for one in (value if isinstance(value, list) else [value])):
        return value
    raise ValueError("give a path or an address in quotes, or a list of paths")


class SheetSettings(TypedByHand):
    """How one table is loaded. Each is described in docs/spreadsheets.md."""

    columns: dict[str, Annotated[ColumnReading, any_case]] = Field(default={})
    missing: Texts = Field(default=[])
    skip_rows: Texts = Field(default=[])
    keep_totals: bool = False
    fill_down: Texts = Field(default=[])
    latest_year: int | None = Field(default=None, ge=1000, le=9999)
    one_table: bool | None = None
    header_row: int | None = Field(default=None, ge=0, le=10_000)
    separator: str | None = Field(default=None, pattern=r'^[^"\r\n]$')
    encoding: str | None = None
    skip: bool = False
    file: str | None = None
    sheet: str | None = None


class Settings(TypedByHand):
    """Each is described in docs/reference.md."""

    version: int = Field(default=1, ge=1, le=1)
    database: Annotated[str | list[str], BeforeValidator(_locations)] = ""
    model: str | None = None
    embedder: str = DEFAULT_EMBEDDER

    # These may quote the data, and shape no answer once it is loaded, so runs do not record them.
    sources: Texts = Field(default=[], exclude=True)
    encoding: str = Field(default=DEFAULT_ENCODING, exclude=True)
    sheets: dict[str, SheetSettings] = Field(default={}, exclude=True)

    retrieval: Annotated[Retrieval, any_case] = "masked"
    k: int | None = Field(None, ge=0, le=100)
    instructions: str | None = None
    prompt_format: Annotated[Literal["auto", "chat", "completion"], any_case] = "auto"

    effort: Annotated[Literal["low", "normal", "high"], any_case] = "normal"
    max_steps: int = Field(6, ge=1)
    max_tokens: int = Field(256, ge=1)
    max_seconds: float = Field(300, gt=0)
    query_seconds: float = Field(30, gt=0)
    max_rows: int = Field(1000, ge=1)

    context_tokens: int = Field(4096, ge=256)
    temperature: float = Field(0, ge=0)
    seed: int = Field(0, ge=0)
    threads: int | None = Field(None, ge=1)
    gpu_layers: int = Field(-1, ge=-1)
    prompt_cache_mb: int = Field(1000, ge=0)

    @property
    def locations(self) -> list[str]:
        """The database's file or address, or each of its Parquet files and folders."""
        return [self.database] if isinstance(self.database, str) else self.database

    @property
    def compared_form(self) -> str | None:
        """The form of question that retrieval compares, if it compares any."""
        return self.retrieval if self.retrieval in ("masked", "plain") else None

    def changed(self, changes: dict[str, Any], source: str = "Settings") -> "Settings":
        """A copy with some settings replaced. `None` leaves a setting as it is."""
        given = validate(Settings, changes, source)
        return self.model_copy(update={name: getattr(given, name) for name in given.model_fields_set})


def starting_folder(folder: str | os.PathLike[str] | None) -> Path:
    return expand_home(folder or os.environ.get("NL2SQL_DIR") or ".").absolute()


def find_workspace(folder: str | os.PathLike[str] | None) -> Path:
    named, start = folder or os.environ.get("NL2SQL_DIR"), starting_folder(folder)
    for candidate in [start] if named else [start, *start.parents]:
        if (candidate / SETTINGS_FILE).is_file():
            return candidate
    raise InputError(
        f"There is no workspace in {start}{'' if named else ' or above it'}: no {SETTINGS_FILE} was found. "
        "Make one with `nl2sql init DATABASE` or `nl2sql init --demo`, or point to one with -C DIR."
    )


def read_settings(root: Path) -> Settings:
    """Those in the file alone."""
    path = root / SETTINGS_FILE
    settings = validate(Settings, parse_toml(read_text(path, MEGABYTE), str(path)), str(path))
    return with_paths_from(root, settings, settings.model_fields_set)


def load_settings(root: Path | None, arguments: dict[str, Any]) -> Settings:
    settings = read_settings(root) if root else validate(Settings, {}, "Settings")
    variables = {
        name: os.environ.get(f"NL2SQL_{name.upper()}") or None
        for name in Settings.model_fields
        if name not in ("version", *SHEET_SETTINGS)
    }
    for source, given in (("NL2SQL_* variables", variables), ("Settings", arguments)):
        text = {name: os.fspath(value) for name, value in given.items() if isinstance(value, os.PathLike)}
        settings = with_paths_from(Path.cwd(), settings.changed(given | text, source), set(given))
    if not settings.database:
        path = (root or Path()) / SETTINGS_FILE
        raise InputError(f'{path} names no database. Add a line such as database = "data.sqlite".')
    return settings


def with_paths_from(base: Path, settings: Settings, names: set[str]) -> Settings:
    """Make paths absolute: those in the file start at the workspace, the others at the current folder."""
    paths: dict[str, str | list[str]] = {}
    for name in names & {"database", "instructions", "model", "embedder"}:
        value = getattr(settings, name)
        if isinstance(value, list):
            paths[name] = [one if is_address(one) else str(base / expand_home(one)) for one in value]
            continue
        if not value or is_address(value) or (name == "model" and not is_model_path(value)):
            continue
        path = base / expand_home(value)
        if name != "embedder" or os.path.isdir(path):  # noqa: PTH112 (never raises)
            paths[name] = str(path)
    return settings.model_copy(update=paths)


def is_address(database: str) -> bool:
    """Whether it names a server, not a file."""
    return "://" in database


def is_model_path(model: str) -> bool:
    return model.lower().endswith(".gguf") and not model.startswith("hf:") and not is_server_model(model)


def is_server_model(model: str | None) -> bool:
    return (model or "").lower().startswith(("openai:", "ollama:"))


def write_settings(root: Path, *, replace: bool = False, **values: str | list[str]) -> None:
    """Add settings that the file lacks, or `replace` them, keeping the user's own lines and comments."""
    import tomlkit  # Late, as few commands write settings.

    path = root / SETTINGS_FILE
    text = read_text(path, MEGABYTE) if path.exists() else "version = 1"
    document = parse_toml(text.rstrip() + "\n", str(path), tomlkit.parse)
    as_typed = {plain_key(key): key for key in document}
    for name, value in values.items():
        if replace or name not in as_typed:
            document[as_typed.get(name, name)] = value
    write_atomically(path, document.as_string().replace("\n", "\r\n" if "\r\n" in text else "\n").encode())
