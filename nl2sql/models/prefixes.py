"""How much of a prompt need not be read: what is left of the call before, or else what is on disk."""

import hashlib

from nl2sql.models.decoding import BLOCK, Decoder
from nl2sql.models.prompt_cache import PromptCache
from nl2sql.models.vocabulary import shared_length


class Prefixes:
    """An answer must not depend on what was asked before, or on what the cache holds.

    llama.cpp rounds differently for the last few tokens of a batch, enough to change a close choice. So a
    prompt's fixed start is always read by itself, and past it a new conversation keeps only whole blocks.
    """

    def __init__(self, decoder: Decoder, cache: PromptCache | None, made_by: str) -> None:
        """`made_by` names all that a saved state depends on, apart from its tokens."""
        self._decoder, self._cache, self._made_by = decoder, cache, made_by
        self._fixed = self._first_prompt_length = self._last_prompt_length = 0

    def prepare(self, prompt: list[int], fixed: int, *, is_variant: bool) -> int:
        """Leave the decoder holding a start of `prompt`, and return how many tokens were not read anew."""
        kept = shared_length(self._decoder.held, prompt[:-1])
        if is_variant:
            self._last_prompt_length = min(self._last_prompt_length, kept)
        else:
            if not 0 < self._last_prompt_length <= kept:
                # A batch of one token takes another kernel, so two at least are left to read.
                beyond = min(kept, self._first_prompt_length - 1, len(prompt) - 2) - fixed
                kept = fixed + beyond // BLOCK * BLOCK if fixed == self._fixed and beyond >= 0 else 0
                self._fixed, self._first_prompt_length = fixed, len(prompt)
            self._last_prompt_length = len(prompt)
        return self._decoder.keep(kept) or self._start_afresh(prompt[:fixed])

    def prepare_to_score(self, prompt: list[int], fixed: int) -> None:
        """As `prepare`, but rounding is too small to matter to a score, so every shared token is kept."""
        self._fixed, self._last_prompt_length = -1, 0
        if not self._decoder.held:
            self._start_afresh(prompt[:fixed])
        self._decoder.keep(shared_length(self._decoder.held, prompt[:-1]))

    def _start_afresh(self, fixed: list[int]) -> int:
        decoder = self._decoder
        # Past a sliding window, a saved state lacks the earlier tokens, so it cannot be gone back into.
        cache = self._cache if 0 < len(fixed) < decoder.window else None
        key = hashlib.sha256(f"{self._made_by} {fixed}".encode()).hexdigest()[:32]
        if cache and (saved := cache.find(key)) and decoder.restore(saved, fixed):
            return len(fixed)
        decoder.read(fixed)
        if cache:
            cache.save(key, decoder.state_size(), decoder.save)
        return 0
