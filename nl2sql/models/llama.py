"""A GGUF model run in this process by llama.cpp."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path

import llama_cpp

from nl2sql.errors import ModelError
from nl2sql.models.base import Limits, Message, ModelIdentity, Reply
from nl2sql.models.cache import checksum
from nl2sql.models.decoding import Decoder
from nl2sql.models.forks import Forks
from nl2sql.models.guessing import COMMON_SQL
from nl2sql.models.prefixes import Prefixes
from nl2sql.models.prompt_cache import PromptCache
from nl2sql.models.template import Template
from nl2sql.models.vocabulary import Vocabulary, shared_length
from nl2sql.models.weights import MOST_FORKS, Weights
from nl2sql.models.writing import Turn, Writing
from nl2sql.settings import Settings

# The agent may go back to an earlier turn for its variants.
_TURNS_KEPT = 16


class LlamaModel:
    can_fork = True

    def __init__(self, name: str, path: Path, settings: Settings, cache: PromptCache | None = None) -> None:
        self._settings, self._weights = settings, Weights(path, settings)
        model = self._weights.model
        self._vocabulary = Vocabulary(model)
        self._decoder = Decoder(self._weights, self._vocabulary.size)
        self.template = Template(self._template_source(name), self._vocabulary)
        self.context_tokens = min(self._decoder.size, llama_cpp.llama_model_n_ctx_train(model))
        self.identity = ModelIdentity(
            name=name,
            path=str(path),
            sha256=checksum(path),
            prompt_format="chat" if self.template.is_chat else "completion",
        )
        made_by = f"{self.identity.sha256} {llama_cpp.__version__} {settings.gpu_layers}"
        self._prefixes = Prefixes(self._decoder, cache, made_by)
        self._common = self._vocabulary.tokenize(COMMON_SQL)
        self._forks: dict[tuple[int, ...], Forks] = {}

    def _template_source(self, name: str) -> str:
        source = llama_cpp.llama_model_chat_template(self._weights.model, None) or b""
        if self._settings.prompt_format == "chat" and not source:
            raise ModelError(f'{name} has no chat template. Set prompt_format = "completion".')
        return "" if self._settings.prompt_format == "completion" else source.decode(errors="replace")

    def tokenize(self, messages: Sequence[Message], opening: str = "") -> list[int]:
        text = self.template.render(messages) + opening
        return self._vocabulary.tokenize(text, with_start=not self.template.is_chat)

    def count_tokens(self, messages: Sequence[Message]) -> int:
        return len(self.tokenize(messages))

    def reply(self, messages: Sequence[Message], opening: str, limits: Limits) -> Reply:
        turn = self._turn(messages, opening, limits)
        prompt = turn.prompt
        writing = Writing(turn, [], self.context_tokens - len(prompt))
        with self._running():
            reused = self._prefixes.prepare(prompt, self._fixed_length(messages, prompt), is_variant=False)
            self._decoder.write(writing, self._common)
        kept = [(known, forks) for known, forks in self._forks.items() if known != tuple(prompt)]
        self._forks = dict([*kept[-_TURNS_KEPT:], (tuple(prompt), Forks(writing, self._vocabulary))])
        return writing.reply(len(prompt) - reused)

    def variants(
        self, messages: Sequence[Message], opening: str, limits: Limits, count: int
    ) -> Iterator[Reply]:
        turn = self._turn(messages, opening, limits)
        if (forks := self._forks.get(tuple(turn.prompt))) is None:
            return
        first, fixed = forks.first.tokens, self._fixed_length(messages, turn.prompt)
        while taken := forks.take(min(count, MOST_FORKS if self._weights.can_rewind else 1)):
            count -= len(taken)
            # Each needs its own part of the context for what it does not share with the first reply.
            share = (self.context_tokens - len(first)) // len(taken)
            starts = [[*turn.prompt, *(choice.token for choice in fork.choices)] for fork in taken]
            own = [len(start) - shared_length(first, start) for start in starts]
            if max(own) >= share:
                return
            writings = [Writing(turn, fork.choices, share - n) for fork, n in zip(taken, own, strict=True)]
            with self._running():
                read_again = self._write_forks(writings, forks, fixed)
            for fork, writing in zip(taken, writings, strict=True):
                forks.note(writing, fork.cost)
            for writing, n in zip(writings, own, strict=True):
                yield writing.reply(n + read_again)
                read_again = 0

    def _write_forks(self, writings: list[Writing], forks: Forks, fixed: int) -> int:
        """Returns how many tokens of the prompt and the first reply had to be read again."""
        earlier, first = [*self._common, *forks.earlier], forks.first.tokens
        shared = max(shared_length(first, writing.tokens) for writing in writings)
        # The whole first reply is kept where it can be, as a correction goes on from it.
        kept = self._prefixes.prepare(
            first if self._weights.can_rewind else first[: shared + 1], fixed, is_variant=True
        )
        self._decoder.read(first[:shared])
        if self._weights.can_rewind:
            self._decoder.write_forks(writings, earlier)
        else:
            self._decoder.write(writings[0], earlier)
        return max(shared - kept, 0)

    def _turn(self, messages: Sequence[Message], opening: str, limits: Limits) -> Turn:
        opening = opening or self.template.split_at_turn(messages)[1]
        prompt = self.tokenize(messages, opening)
        if len(prompt) >= self.context_tokens:
            raise ModelError(f"The prompt's {len(prompt):,} tokens fill the context. Raise context_tokens.")
        return Turn(
            prompt, opening, limits, self._vocabulary, self._settings.temperature, self._settings.seed
        )

    def score(self, messages: Sequence[Message], opening: str, text: str) -> list[tuple[int, float]]:
        whole = self.tokenize(messages, self._vocabulary.plain(opening + text))
        start = shared_length(self.tokenize(messages, opening), whole)
        if len(whole) > self.context_tokens:
            raise ModelError(f"The prompt and the query, {len(whole):,} tokens, do not fit the context.")
        scores = self._log_probabilities(messages, whole, start)
        rests = (self._vocabulary.text_of(whole[after:]) for after in range(start + 1, len(whole) + 1))
        return [(max(len(text) - len(rest), 1), score) for rest, score in zip(rests, scores, strict=True)]

    def likelihood(self, messages: Sequence[Message], text: str) -> float:
        whole = self.tokenize(messages, self._vocabulary.plain(text))
        whole += self._vocabulary.tokenize(self.template.turn_end())[:1]
        if len(whole) > self.context_tokens:
            return -math.inf
        return sum(self._log_probabilities(messages, whole, shared_length(self.tokenize(messages), whole)))

    def _log_probabilities(self, messages: Sequence[Message], whole: list[int], start: int) -> list[float]:
        with self._running():
            self._prefixes.prepare_to_score(whole[:start], self._fixed_length(messages, whole[:start]))
            return self._decoder.log_probabilities(whole, start)

    @contextmanager
    def _running(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            self._decoder.keep(0)
            raise ModelError(f"llama.cpp failed while running {self.identity.name}: {error}") from error

    def _fixed_length(self, messages: Sequence[Message], prompt: list[int]) -> int:
        """How many of the prompt's tokens would be the same for any question."""
        fixed = list(takewhile(lambda message: message.is_fixed, messages))
        if not fixed:
            return 0
        any_question = self.tokenize([*fixed, Message(role="user", text="Question:")])
        return shared_length(any_question, prompt[:-1])

    def close(self) -> None:
        self._decoder.close()
        self._weights.close()
