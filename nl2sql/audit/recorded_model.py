"""Finding the very model that answered. Another one's scores would say nothing about the answer."""

from pathlib import Path

from nl2sql.errors import ModelError
from nl2sql.models.base import Model
from nl2sql.models.cache import checksum
from nl2sql.models.presets import file_on_disk
from nl2sql.runlog.record import Run
from nl2sql.settings import Settings, is_model_path, is_server_model

# These suit a machine, and do not define an answer.
_FROM_TODAY = {"threads", "gpu_layers", "prompt_cache_mb"}


def recorded_settings(run: Run, today: Settings) -> Settings:
    """The run's own settings, naming its model wherever that is now. Nothing is downloaded."""
    assert run.model
    name = run.model.name
    if not is_server_model(name) and (path := _find_file(run, today)) != file_on_disk(name):
        name = str(path)
    known = {key: value for key, value in run.settings.items() if key in Settings.model_fields}
    return Settings.model_validate(known | today.model_dump(include=_FROM_TODAY) | {"model": name})


def _find_file(run: Run, today: Settings) -> Path:
    assert run.model
    own = file_on_disk(run.model.name) or Path(run.model.path)
    named_today = [Path(today.model)] if today.model and is_model_path(today.model) else []
    for path in (own, Path(run.model.path), *named_today):
        if path.is_file() and checksum(path) == run.model.sha256:
            return path
    problem = "has changed since" if own.is_file() else "is gone"
    raise ModelError(
        f"The model that answered run {run.run_id}, {run.model.name}, {problem} ({own}). Another would prove "
        f"nothing. If you have the file with SHA-256 {run.model.sha256[:16]}…, name it with --model."
    )


def check_same_server(run: Run, model: Model) -> None:
    """Before a prompt is sent. A server that gives no checksum is known only by its address and name."""
    assert run.model
    then, now = run.model, model.identity
    if is_server_model(then.name) and now.path != then.path:
        raise ModelError(
            f"Run {run.run_id} was answered by {then.name} at {then.path}, but the server is now {now.path}. "
            "Set OLLAMA_HOST or OPENAI_BASE_URL as it was."
        )
    if now.sha256 != then.sha256:
        raise ModelError(
            f"The model that answered run {run.run_id}, {then.name}, has changed since. "
            "Another would prove nothing."
        )
