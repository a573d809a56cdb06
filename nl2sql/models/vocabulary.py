"""From text to a local model's tokens, and back."""

import ctypes
import re
from collections.abc import Iterable, Sequence

import llama_cpp

from nl2sql.models.reasoning import TAG

_SPECIAL = llama_cpp.LLAMA_TOKEN_ATTR_CONTROL | llama_cpp.LLAMA_TOKEN_ATTR_USER_DEFINED


class Vocabulary:
    def __init__(self, model: llama_cpp.llama_model_p) -> None:
        vocabulary = llama_cpp.llama_model_get_vocab(model)
        assert vocabulary
        self._vocabulary = vocabulary
        self.size: int = llama_cpp.llama_vocab_n_tokens(vocabulary)
        self.start_text = self._name_of(llama_cpp.llama_vocab_bos(vocabulary))
        self.end_text = self._name_of(llama_cpp.llama_vocab_eos(vocabulary))
        special = {
            token: self._name_of(token)
            for token in range(self.size)
            if llama_cpp.llama_vocab_get_attr(vocabulary, token) & _SPECIAL
        }
        self._special_text = _first_character_of(special.values())
        self._reasoning_tags = {token for token, text in special.items() if TAG.fullmatch(text)}
        self._pieces: dict[int, bytes] = {}

    def _name_of(self, token: int) -> str:
        text: bytes = llama_cpp.llama_vocab_get_text(self._vocabulary, token) if token >= 0 else b""
        return text.decode(errors="replace")

    def plain(self, text: str) -> str:
        """The text with a space in whatever the tokenizer would read as a control token."""
        return self._special_text.sub(r"\g<0> ", text)

    def tokenize(self, text: str, *, with_start: bool = False) -> list[int]:
        data = text.encode(errors="replace")
        # Given no room, llama.cpp says how much it needs, as a negative number.
        none = (llama_cpp.llama_token * 0)()
        count = -llama_cpp.llama_tokenize(self._vocabulary, data, len(data), none, 0, with_start, True)
        tokens = (llama_cpp.llama_token * count)()
        llama_cpp.llama_tokenize(self._vocabulary, data, len(data), tokens, count, with_start, True)
        return list(tokens)

    def text_of(self, tokens: Iterable[int]) -> str:
        return b"".join(map(self._piece, tokens)).decode(errors="replace")

    def _piece(self, token: int) -> bytes:
        if token not in self._pieces:
            is_shown = token in self._reasoning_tags  # As a control token, it would be left out.
            size = -llama_cpp.llama_token_to_piece(self._vocabulary, token, None, 0, 0, is_shown)
            piece = ctypes.create_string_buffer(size)
            llama_cpp.llama_token_to_piece(self._vocabulary, token, piece, size, 0, is_shown)
            self._pieces[token] = piece.raw
        return self._pieces[token]

    def is_end(self, token: int) -> bool:
        return bool(llama_cpp.llama_vocab_is_eog(self._vocabulary, token))


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    """How many tokens two texts begin with in common."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((n for n, (one, other) in pairs if one != other), min(len(first), len(second)))


def _first_character_of(texts: Iterable[str]) -> re.Pattern[str]:
    choices = "|".join(re.escape(text) for text in texts if len(text.strip()) > 1)
    return re.compile(f"(?={choices or '(?!)'}).", re.DOTALL)
