"""Models on the Hugging Face hub: find one on disk without the network, or fetch it."""

import json
import logging
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import huggingface_hub as hub
from filelock import FileLock

from nl2sql.errors import ModelError
from nl2sql.models.cache import cache_folder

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

    @property
    def _folder(self) -> Path:
        return cache_folder() / "models" / self.repository.replace("/", "--")

    def on_disk(self) -> Path | None:
        # The hub's cache and ours both give a file its name only once it is whole.
        chosen = self._folder / "chosen-file"
        file = self.file or (chosen.read_text() if chosen.exists() else None)
        if file:
            cached = hub.try_to_load_from_cache(self.repository, file)
            return Path(cached) if isinstance(cached, str) else None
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
        ready = [file for file in files if file.endswith(".gguf")]
        if not self.file and not ready:
            return self._convert(files)
        file = self.file or self._choose(ready)
        if file not in ready:
            raise ModelError(
                f"{self.repository} has no file {file}. It has: {', '.join(ready) or 'no GGUF'}."
            )
        log.info("Downloading %s from %s. This happens once.", file, self.repository)
        path = Path(hub.hf_hub_download(self.repository, file))
        if not self.file:
            self._folder.mkdir(parents=True, exist_ok=True)
            (self._folder / "chosen-file").write_text(file)
        return path

    def _choose(self, ready: list[str]) -> str:
        usual = [file for file in ready if file.lower().endswith("q4_k_m.gguf")] or ready
        if len(usual) > 1:
            raise ModelError(f"Name one of these as hf:{self.repository}:FILE: {', '.join(usual)}.")
        return usual[0]

    def _convert(self, files: list[str]) -> Path:
        from nl2sql.models import convert

        if "config.json" not in files or not any(re.fullmatch(r"model.*\.safetensors", f) for f in files):
            raise ModelError(f"{self.repository} holds neither a GGUF file nor a safetensors model.")
        config = Path(hub.hf_hub_download(self.repository, "config.json"))
        convert.family_of(json.loads(config.read_bytes()), self.repository)  # Before gigabytes are fetched.

        self._folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self._folder / "lock"):
            if finished_meanwhile := self.on_disk():
                return finished_meanwhile
            log.info("Downloading %s. This happens once.", self.repository)
            # File by file, as some mirrors of the hub cannot list a snapshot.
            for file in filter(_NEEDED_TO_CONVERT.fullmatch, files):
                hub.hf_hub_download(self.repository, file)
            source = config.parent
            target = self._folder / f"{source.name[:12]}-{convert.QUANTISATION}.gguf"
            # One fixed scratch folder, so that the next try clears what a killed one left.
            scratch = self._folder / "unfinished"
            scratch.mkdir(exist_ok=True)
            try:
                log.info("Converting it for llama.cpp.")
                convert.write_gguf(source, scratch / "full")
                log.info("Quantising it. This can take a minute or two.")
                convert.quantise(scratch / "full", scratch / "quantised")
                return (scratch / "quantised").replace(target)
            finally:
                shutil.rmtree(scratch)

    def _explain(self, error: Exception) -> ModelError:
        for cause in (error, error.__cause__):
            status = getattr(getattr(cause, "response", None), "status_code", None)
            if status in (401, 403, 404):
                return HubRefusedError(
                    f"The Hugging Face hub refused {self.repository} (HTTP {status}). "
                    "Check the name, or choose another model with --model."
                )
        return ModelError(
            f"Could not fetch {self.repository}: {error}. Check the network and the free disk space, "
            "then try again, or name a .gguf file with --model."
        )
