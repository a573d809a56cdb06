"""A GGUF model run in this process by llama.cpp."""

import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from typing import Any

import jinja2
import llama_cpp
from llama_cpp.llama_chat_format import Jinja2ChatFormatter

from nl2sql.errors import ModelError
from nl2sql.models.base import Limits, Message, ModelIdentity, Reply, turns
from nl2sql.models.cache import checksum
from nl2sql.models.decoding import Decoder
from nl2sql.models.forks import Forks
from nl2sql.models.machine import available_cores
from nl2sql.models.prefixes import Prefixes
from nl2sql.models.prompt_cache import PromptCache
from nl2sql.models.reasoning import LEFT_OPEN, TAG
from nl2sql.settings import Settings

_TURNS_KEPT = 16
_LOOP_REPEATS = 5
_SPECIAL = llama_cpp.LLAMA_TOKEN_ATTR_CONTROL | llama_cpp.LLAMA_TOKEN_ATTR_USER_DEFINED


class LlamaModel:
    can_fork = True

    def __init__(self, name: str, path: Path, settings: Settings, cache: PromptCache | None = None) -> None:
        threads = settings.threads or available_cores()
        try:
            self._llama = llama_cpp.Llama(
                str(path),
                n_ctx=settings.context_tokens,
                n_batch=256,  # Ctrl-C is only heard between batches.
                n_threads=threads,
                n_threads_batch=threads,
                n_gpu_layers=settings.gpu_layers,
                verbose=False,
            )
        except (ValueError, RuntimeError) as error:
            raise ModelError(
                f"llama.cpp could not load {path}: {error}. The file may be damaged or not a GGUF model, "
                "or memory may be short: lower context_tokens, or set gpu_layers = 0."
            ) from error
        self._settings = settings
        self._decoder = Decoder(self._llama)
        self._forks: list[Forks] = []
        self._vocabulary = llama_cpp.llama_model_get_vocab(self._llama.model)
        special = self._special_tokens()
        self._special_text = _first_character_of(special.values())
        self._reasoning_tags = {token for token, text in special.items() if TAG.fullmatch(text)}
        self._template = self._load_template(name)
        self.context_tokens = min(self._llama.n_ctx(), llama_cpp.llama_model_n_ctx_train(self._llama.model))
        self.identity = ModelIdentity(
            name=name,
            path=str(path),
            sha256=checksum(path),
            prompt_format="chat" if self._template else "completion",
        )
        made_by = f"{self.identity.sha256} {llama_cpp.__version__} {settings.gpu_layers}"
        self._prefixes = Prefixes(self._decoder, cache, made_by)

    def _token_text(self, token: int) -> str:
        text = llama_cpp.llama_vocab_get_text(self._vocabulary, token) if token >= 0 else b""
        return text.decode(errors="replace")

    def _special_tokens(self) -> dict[int, str]:
        """The control tokens, each with the text that the tokenizer would read as it."""
        return {
            token: self._token_text(token)
            for token in range(self._llama.n_vocab())
            if llama_cpp.llama_vocab_get_attr(self._vocabulary, token) & _SPECIAL
        }

    def _load_template(self, name: str) -> Jinja2ChatFormatter | None:
        source = self._llama.metadata.get("tokenizer.chat_template")
        if self._settings.prompt_format == "chat" and not source:
            raise ModelError(f'{name} has no chat template. Set prompt_format = "completion".')
        if self._settings.prompt_format == "completion" or not source:
            return None
        end, start = self._token_text(self._llama.token_eos()), self._token_text(self._llama.token_bos())
        return Jinja2ChatFormatter(source, eos_token=end, bos_token=start)

    def _plain(self, text: str) -> str:
        return self._special_text.sub(r"\g<0> ", text)

    def render(self, messages: Sequence[Message]) -> str:
        """The text that the model reads before its turn. Only the template can put a control token in it."""
        return self._split_at_turn(messages)[0]

    def _split_at_turn(self, messages: Sequence[Message]) -> tuple[str, str]:
        """A reasoning tag that the template opens is part of the reply, which cannot be read without it."""
        text = self._formatted(messages)
        tag = LEFT_OPEN.search(text) if self._template else None
        return (text[: tag.start()], tag[0]) if tag else (text, "")

    def _formatted(self, messages: Sequence[Message]) -> str:
        safe = [Message(role=m.role, text=self._plain(m.text)) for m in messages]
        if not self._template:
            return "".join(("\n" if m.text.startswith("Question:") else "") + m.text + "\n" for m in safe)
        try:
            return self._apply(self._template, safe)
        except (ValueError, jinja2.TemplateError):
            # Some templates have no system role.
            as_user = [Message(role="user", text=m.text) if m.role == "system" else m for m in safe]
        try:
            return self._apply(self._template, as_user)
        except (ValueError, jinja2.TemplateError) as error:
            raise ModelError(
                f'The chat template failed: {error}. Set prompt_format = "completion".'
            ) from error

    @staticmethod
    def _apply(template: Jinja2ChatFormatter, messages: Sequence[Message]) -> str:
        chat: list[Any] = turns(messages)
        if "/system_override" in template.template:
            # Without these, SmolLM3 thinks aloud, and adds today's date, so that no two days agree.
            chat[0]["content"] += " /no_think /system_override"
        return template(messages=chat, enable_thinking=False).prompt

    def tokenize(self, messages: Sequence[Message], opening: str = "") -> list[int]:
        text = (self.render(messages) + opening).encode(errors="replace")
        return self._llama.tokenize(text, add_bos=not self._template, special=True)

    def count_tokens(self, messages: Sequence[Message]) -> int:
        return len(self.tokenize(messages))

    def reply(self, messages: Sequence[Message], opening: str, limits: Limits, variant: int = 0) -> Reply:
        opening = opening or self._split_at_turn(messages)[1]
        prompt = self.tokenize(messages, opening)
        limit = min(limits.max_tokens, self.context_tokens - len(prompt))
        if limit < 1:
            raise ModelError(f"The prompt's {len(prompt):,} tokens fill the context. Raise context_tokens.")
        forks = self._forks_of(prompt, fresh=not variant)
        fork = forks.take()
        if fork.tokens and self._decoder.is_end(fork.tokens[-1]):
            text = opening + self._text_of(fork.tokens[:-1])
            scores = self._by_end(opening, fork.tokens, fork.log_probabilities, text)
            return Reply(text=text, opening=opening, log_probabilities=scores)
        start = prompt + fork.tokens

        written, choices = list(fork.tokens), []
        text, cut_off = self._text_of(written), False
        settings = self._settings
        with self._running():
            fixed = self._fixed_length(messages, prompt)
            reused = self._prefixes.prepare(start, fixed, is_variant=bool(variant))
            for choice in self._decoder.write(
                start, forks.earlier, settings.temperature, settings.seed + len(prompt)
            ):
                choices.append(choice)
                if self._decoder.is_end(choice.token):
                    break
                written.append(choice.token)
                text = self._text_of(written)
                if (end := limits.stop_in(opening + text)) is not None:
                    text = (opening + text)[len(opening) : end]
                    break
                is_late = time.monotonic() > limits.deadline
                if cut_off := len(written) >= limit or is_late or _goes_round(written):
                    break
        forks.note(fork, choices[: limit - len(fork.tokens) - 1], self._text_of)
        tokens = fork.tokens + [choice.token for choice in choices]
        chances = fork.log_probabilities + [choice.log_probability for choice in choices]
        return Reply(
            text=opening + text,
            opening=opening + self._text_of(fork.tokens),
            cut_off=cut_off,
            prompt_tokens=len(start),
            evaluated_tokens=len(start) - reused,
            generated_tokens=len(written) - len(fork.tokens),
            log_probabilities=self._by_end(opening, tokens, chances, opening + text),
        )

    def _by_end(
        self, opening: str, tokens: list[int], scores: list[float], text: str
    ) -> list[tuple[int, float]]:
        """The tokens that stopped a reply are no part of its text, so they end where it does."""
        ends = (len(opening + self._text_of(tokens[: n + 1])) for n in range(len(tokens)))
        return [(min(end, len(text)), score) for end, score in zip(ends, scores, strict=True)]

    def score(self, messages: Sequence[Message], opening: str, text: str) -> list[tuple[int, float]]:
        whole = self.tokenize(messages, self._plain(opening + text))
        start = llama_cpp.Llama.longest_token_prefix(self.tokenize(messages, opening), whole)
        if len(whole) > self.context_tokens:
            raise ModelError(f"The prompt and the query, {len(whole):,} tokens, do not fit the context.")
        with self._running():
            self._prefixes.prepare_to_score(whole[:start], self._fixed_length(messages, whole[:start]))
            scores = self._decoder.log_probabilities(whole, start)
        ends = [len(text) - len(self._text_of(whole[after:])) for after in range(start + 1, len(whole) + 1)]
        return [(max(end, 1), score) for end, score in zip(ends, scores, strict=True)]

    @contextmanager
    def _running(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            self._decoder.keep(0)
            raise ModelError(f"llama.cpp failed while running {self.identity.name}: {error}") from error

    def _text_of(self, tokens: list[int]) -> str:
        has_tag = not self._reasoning_tags.isdisjoint(tokens)  # As a control token, it would be left out.
        return self._llama.detokenize(tokens, special=has_tag).decode(errors="replace")

    def _forks_of(self, prompt: list[int], *, fresh: bool) -> Forks:
        """Forks are kept for the last few prompts, as the agent may go back to an earlier turn."""
        if not fresh and (known := next((forks for forks in self._forks if forks.prompt == prompt), None)):
            return known
        self._forks = [forks for forks in self._forks[-_TURNS_KEPT:] if forks.prompt != prompt]
        self._forks.append(Forks(prompt))
        return self._forks[-1]

    def _fixed_length(self, messages: Sequence[Message], prompt: list[int]) -> int:
        """How many of the prompt's tokens would be the same for any question."""
        fixed = list(takewhile(lambda message: message.is_fixed, messages))
        if not fixed:
            return 0
        any_question = self.tokenize([*fixed, Message(role="user", text="Question:")])
        return int(llama_cpp.Llama.longest_token_prefix(any_question, prompt[:-1]))

    def close(self) -> None:
        self._decoder.close()
        self._llama.close()


def _first_character_of(texts: Iterable[str]) -> re.Pattern[str]:
    choices = "|".join(re.escape(text) for text in texts if len(text.strip()) > 1)
    return re.compile(f"(?={choices or '(?!)'}).", re.DOTALL)


def _goes_round(written: list[int]) -> bool:
    """Whether the model is caught in a loop, which it would keep up until its limit."""
    endings = (written[-length:] for length in range(2, len(written) // _LOOP_REPEATS + 1))
    return any(
        len(set(end)) > 1 and written[-len(end) * _LOOP_REPEATS :] == end * _LOOP_REPEATS for end in endings
    )
