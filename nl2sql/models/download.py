"""Models on the Hugging Face hub: find one on disk without the network, or fetch it."""

import json
import logging
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import huggingface_hub as hub
from filelock import FileLock
from tqdm import tqdm

from nl2sql.errors import ModelError
from nl2sql.models.cache import cache_folder
from nl2sql.models.split_files import part_names, whole_name
from nl2sql.progress import Bar, is_watched

log = logging.getLogger(__name__)

_NEEDED_TO_CONVERT = re.compile(r"tokenizer[^/]*\.json|chat_template\.jinja|model[^/]*\.safetensors")


class HubRefusedError(ModelError):
    """The hub answered, and will not serve this model."""


@dataclass(frozen=True)
class HubModel:
    repository: str
    file: str | None = None

    @classmethod
    def parse(cls, name: str) -> "HubModel":
        parts = re.fullmatch(r"hf:(\w[\w.-]*/\w[\w.-]*)(?::(.+\.gguf))?", name)
        if not parts:
            raise ModelError(f"{name!r} is not of the form hf:OWNER/REPO or hf:OWNER/REPO:FILE.gguf.")
        return cls(parts[1], parts[2])

    def __str__(self) -> str:
        return f"hf:{self.repository}:{self.file}" if self.file else f"hf:{self.repository}"

    @property
    def _folder(self) -> Path:
        return cache_folder() / "models" / self.repository.replace("/", "--")

    def on_disk(self) -> Path | None:
        # The hub's cache and ours both give a file its name only once it is whole.
        chosen = self._folder / "chosen-file"
        file = self.file or (chosen.read_text("utf-8") if chosen.exists() else None)
        if file:
            cached = [hub.try_to_load_from_cache(self.repository, part) for part in part_names(file)]
            return Path(str(cached[0])) if all(isinstance(part, str) for part in cached) else None
        return min(self._folder.glob("*.gguf"), default=None)

    def fetch(self) -> Path:
        try:
            return self.on_disk() or self._download()
        except ModelError:
            raise
        except Exception as error:  # The hub's client lets its HTTP library's own errors through.
            raise self._explain(error) from error

    def _download(self) -> Path:
        files = hub.list_repo_files(self.repository)
        ready = _gguf_models(files)
        if not self.file and not ready:
            return self._convert(files)
        file = self.file or self._choose(ready)
        if missing := next((part for part in part_names(file) if part not in files), None):
            raise ModelError(
                f"{self.repository} has no file {missing}. It has: {', '.join(ready) or 'no GGUF'}."
            )
        if others := [model for model in _downloaded() if model.repository == self.repository]:
            log.info("%s", _offer(others))
        path = self._download_files(part_names(file), f"{file} from {self.repository}")[0]
        if not self.file:
            self._folder.mkdir(parents=True, exist_ok=True)
            (self._folder / "chosen-file").write_text(file, "utf-8")
        return path

    def _download_files(self, files: list[str], what: str) -> list[Path]:
        """File by file, as some mirrors of the hub cannot list a snapshot. Its client draws the bars."""
        size = sum(hub.get_hf_file_metadata(hub.hf_hub_url(self.repository, f)).size or 0 for f in files)
        log.info("Downloading %s (%s). This happens once.", what, tqdm.format_sizeof(size, "B"))
        bars = Bar if is_watched() else None
        return [Path(hub.hf_hub_download(self.repository, file, tqdm_class=bars)) for file in files]

    def _choose(self, ready: list[str]) -> str:
        usual = [file for file in ready if whole_name(file).lower().endswith("q4_k_m.gguf")] or ready
        # Some repositories hold one model twice: whole, and split.
        usual = [file for file in usual if whole_name(file) == file or whole_name(file) not in usual]
        if len(usual) > 1:
            raise ModelError(f"Name one of these as hf:{self.repository}:FILE: {', '.join(usual)}.")
        return usual[0]

    def _convert(self, files: list[str]) -> Path:
        from nl2sql.models import convert

        if "config.json" not in files or not any(re.fullmatch(r"model.*\.safetensors", f) for f in files):
            raise ModelError(f"{self.repository} holds neither a GGUF file nor a safetensors model.")
        config = Path(hub.hf_hub_download(self.repository, "config.json"))
        described = json.loads(config.read_bytes())
        convert.family_of(described, self.repository)  # Before gigabytes are fetched.
        quantisation = convert.quantisation_for(described)

        self._folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self._folder / "lock"):
            if finished_meanwhile := self.on_disk():
                return finished_meanwhile
            self._download_files(list(filter(_NEEDED_TO_CONVERT.fullmatch, files)), self.repository)
            source = config.parent
            target = self._folder / f"{source.name[:12]}-{quantisation}.gguf"
            # One fixed scratch folder, so that the next try clears what a killed one left.
            scratch = self._folder / "unfinished"
            scratch.mkdir(exist_ok=True)
            try:
                log.info("Converting it for llama.cpp.")
                convert.write_gguf(source, scratch / "full")
                log.info("Quantising it. This can take a minute or two.")
                convert.quantise(scratch / "full", scratch / "quantised", quantisation)
                return (scratch / "quantised").replace(target)
            finally:
                shutil.rmtree(scratch)

    def _explain(self, error: Exception) -> ModelError:
        here = sorted(_downloaded(), key=lambda model: model.repository != self.repository)
        offer = f" {_offer(here)}" if here else ""
        for cause in (error, error.__cause__):
            status = getattr(getattr(cause, "response", None), "status_code", None)
            if status in (401, 403, 404):
                return HubRefusedError(
                    f"The Hugging Face hub refused {self.repository} (HTTP {status}). "
                    f"Check the name, or choose another model with --model.{offer}"
                )
        return ModelError(
            f"Could not fetch {self.repository}: {error}. Check the network and the free disk space, "
            f"then try again, or name a .gguf file with --model.{offer}"
        )


def _gguf_models(files: list[str]) -> list[str]:
    """A split model goes by its first part."""
    return sorted({part_names(file)[0] for file in files if file.endswith(".gguf")})


def _downloaded() -> list[HubModel]:
    """The whole GGUF models in the hub's cache."""
    try:
        repositories = hub.scan_cache_dir(hub.constants.HF_HUB_CACHE).repos
    except (hub.errors.CacheNotFound, OSError):
        return []
    models = {
        HubModel(repository.repo_id, file)
        for repository in repositories
        for revision in repository.revisions
        for file in _gguf_models(
            [file.file_path.relative_to(revision.snapshot_path).as_posix() for file in revision.files]
        )
    }
    return sorted((model for model in models if model.on_disk()), key=str)


def _offer(models: list[HubModel]) -> str:
    names = " or ".join(str(model) for model in models[:3])
    return f"To use a model that is on disk already, set --model or the model setting to {names}"
