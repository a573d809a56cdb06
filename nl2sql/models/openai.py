"""`openai:NAME`: any server with OpenAI's chat API, such as llama-server, vLLM or LM Studio."""

import os
import re
from typing import Any

from nl2sql.errors import ModelError
from nl2sql.models.base import ModelIdentity, Reply
from nl2sql.models.ollama import OllamaModel
from nl2sql.models.served import Sampling, ServedModel
from nl2sql.models.server import RefusedError, Server
from nl2sql.settings import Settings

OPENAI = "https://api.openai.com/v1"


def connect(name: str, settings: Settings) -> ServedModel:
    address, key = (os.environ.get(f"OPENAI_{part}", "").strip() for part in ("BASE_URL", "API_KEY"))
    if not address and not key:
        raise ModelError(
            "Set OPENAI_BASE_URL to your server's address, such as http://localhost:8080/v1, "
            "or set OPENAI_API_KEY to send your data to OpenAI."
        )
    if not re.fullmatch("[!-~]*", key):
        raise ModelError("OPENAI_API_KEY holds a space or another character that no key has. Copy it again.")
    server = Server(address or OPENAI, "OPENAI_BASE_URL", key)
    listing = server.look("models")
    listed = listing.get("data") if isinstance(listing, dict) else None
    models = [model for model in listed if isinstance(model, dict)] if isinstance(listed, list) else []

    is_ollama = server.address.endswith("/v1") and any(m.get("owned_by") == "library" for m in models)
    if is_ollama and server.look("../api/version"):
        # Its /v1 drops the start of a long prompt without a word. Its own API can be told not to.
        return OllamaModel(name, server, settings, "../api")
    return OpenAIModel(name, server, settings, models)


class OpenAIModel(ServedModel):
    def __init__(self, name: str, server: Server, settings: Settings, models: list[dict[str, Any]]) -> None:
        self._name = name
        self._others = [str(model.get("id")) for model in models if model.get("id") != name]
        self._refused: set[str] = set()
        about = next((model for model in models if model.get("id") == name), {})
        if not about and len(models) == 1 and models[0].get("owned_by") == "llamacpp":
            # llama-server would answer to any name, and the record would then name the wrong model.
            raise ModelError(self._unknown_model(server))
        meta = about.get("meta")
        context = meta.get("n_ctx") if isinstance(meta, dict) else about.get("max_model_len")
        identity = ModelIdentity(name=f"openai:{name}", path=server.address, prompt_format="chat")
        super().__init__(server, identity, context, settings)

    def _unknown_model(self, server: Server) -> str:
        others = f" It has: {', '.join(self._others[:10])}." if self._others else ""
        return f"The model server at {server.address} has no model called {self._name!r}.{others}"

    def _chat(self, chat: list[dict[str, str]], asked: Sampling, deadline: float) -> Reply:
        options = {"stop": asked.stop, "temperature": asked.temperature, "seed": asked.seed}
        options["max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"] = asked.max_tokens
        options = {key: value for key, value in options.items() if key not in self._refused and value != []}
        try:
            body = {"model": self._name, "messages": chat, "stream": False, **options}
            answer = self._server.post("chat/completions", body, deadline)
        except RefusedError as error:
            if error.status == 404 and "model" in error.said.lower():
                raise ModelError(self._unknown_model(self._server)) from None
            if error.status == 404:
                raise ModelError(f"{error}. Check OPENAI_BASE_URL, which usually ends in /v1.") from None
            # OpenAI's reasoning models take no stop strings or temperature, and rename max_tokens.
            named = {key for key in options if re.search(rf"\b{key}\b", error.said)}
            if not (named - {"max_completion_tokens"} and "support" in error.said):
                raise
            self._refused |= named - {"max_completion_tokens"}
            return self._chat(chat, asked, deadline)

        choice, usage = answer["choices"][0], answer.get("usage") or {}
        prompt_tokens = usage.get("prompt_tokens") or 0
        cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
        return Reply(
            text=choice["message"].get("content") or "",
            cut_off=choice.get("finish_reason") in ("length", "content_filter", "abort"),
            prompt_tokens=prompt_tokens,
            evaluated_tokens=prompt_tokens - cached,
            generated_tokens=usage.get("completion_tokens") or 0,
        )
