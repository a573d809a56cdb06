"""`ollama:NAME`, through Ollama's own API: only there can a request set the context and forbid cutting it."""

import os
import re
import time
from typing import Any

from nl2sql.errors import ModelError
from nl2sql.models.base import ModelIdentity, Reply
from nl2sql.models.served import Sampling, ServedModel
from nl2sql.models.server import RefusedError, Server, say_data_leaves
from nl2sql.settings import Settings

PORT = 11434


def connect(name: str, settings: Settings) -> ServedModel:
    address = os.environ.get("OLLAMA_HOST", "").strip()
    if "://" not in address:
        # As Ollama itself reads the variable: the host or the port may be left out.
        host, slash, path = address.partition("/")
        host = host if re.search(r":\d+$", host) else f"{host}:{PORT}"
        address = (f"127.0.0.1{host}" if host.startswith(":") else host) + slash + path
    return OllamaModel(name, Server(address, "OLLAMA_HOST"), settings)


class OllamaModel(ServedModel):
    def __init__(self, name: str, server: Server, settings: Settings, api: str = "api") -> None:
        self._name, self._api, self._server = name, api, server
        about = self._describe(settings)
        if about.get("remote_host"):  # One of Ollama's cloud models, which a local server passes on.
            say_data_leaves(str(about["remote_host"]))
        facts = about.get("model_info")
        facts = facts if isinstance(facts, dict) else {}
        context = next((value for key, value in facts.items() if key.endswith(".context_length")), None)
        weights = re.search(r"sha256[-:]([0-9a-f]{64})", str(about.get("modelfile")))
        identity = ModelIdentity(
            name=f"ollama:{name}",
            path=server.address,
            sha256=weights[1] if weights else "",
            prompt_format="chat",
        )
        super().__init__(server, identity, context, settings)

    def _describe(self, settings: Settings) -> Any:
        try:
            return self._post("show", {}, time.monotonic() + settings.max_seconds)
        except RefusedError:
            return {}  # A proxy may pass on nothing but chat.

    def _post(self, path: str, body: dict[str, Any], deadline: float) -> Any:
        try:
            return self._server.post(f"{self._api}/{path}", {"model": self._name, **body}, deadline)
        except RefusedError as error:
            if error.status == 404 and "model" in error.said.lower():
                raise ModelError(
                    f"Ollama at {self._server.address} has no model called {self._name!r}. "
                    f"See `ollama list`, or fetch it with `ollama pull {self._name}`."
                ) from None
            raise

    def _chat(self, chat: list[dict[str, str]], asked: Sampling, deadline: float) -> Reply:
        options = {
            "num_ctx": self._whole_context,
            "num_predict": asked.max_tokens,
            "temperature": asked.temperature,
            "seed": asked.seed,
            "repeat_penalty": 1,  # Its default punishes copying, which is how an example is followed.
            "stop": asked.stop,
        }
        switched_off = dict.fromkeys(["stream", "think", "truncate", "shift"], False)
        answer = self._post("chat", {"messages": chat, "options": options, **switched_off}, deadline)
        if answer.get("done") is False:
            raise self._server.unreadable()
        prompt_tokens = answer.get("prompt_eval_count") or 0
        return Reply(
            text=answer["message"].get("content") or "",
            cut_off=answer.get("done_reason") == "length",
            prompt_tokens=prompt_tokens,
            evaluated_tokens=prompt_tokens,
            generated_tokens=answer.get("eval_count") or 0,
        )
