"""Text to ids, with exactly one start token and each word's place known."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import tokenizers

from holdsup.arrays import listed
from holdsup.errors import InputError

SLOT = "<word>"

# Chat templates print today's date, which would change the prompt from one day to the next.
_TODAY = re.compile(r"""strftime_now\(\s*(['"])(.*?)\1\s*\)""")
_FIXED_DATE = datetime(2025, 1, 1)


@dataclass(frozen=True)
class Prompt:
    ids: tuple[int, ...]
    span: range  # the positions of the word's own tokens

    @property
    def word_ids(self) -> tuple[int, ...]:
        return self.ids[self.span.start : self.span.stop]

    def at(self, position: int) -> "Prompt":
        """The same tokens, with the one at `position` as the word."""
        first = range(len(self.ids))[position]
        return Prompt(self.ids, range(first, first + 1))


class Tokenizer:
    def __init__(self, wrap: Callable[[], Any], saved: Path | None = None, start_text: str | None = None) -> None:
        """`wrap` gives transformers' tokenizer. That is slow to import, so it is called only where it must be."""
        self._wrap = wrap
        self.start_text: str = start_text or self.wrapper.bos_token or self.wrapper.eos_token
        # transformers rebuilds parts of the pipeline by class, which can change ids between its releases.
        pipeline = saved.read_text("utf-8") if saved and saved.is_file() else self.wrapper.backend_tokenizer.to_str()
        self._backend: Any = tokenizers.Tokenizer.from_str(pipeline)
        self._backend.no_padding()
        self._backend.no_truncation()
        if not self._backend.encode("a word", add_special_tokens=False).ids or self.size < 10:
            raise ValueError("it has no vocabulary")
        if not self.start_text:
            raise ValueError("it has neither a BOS nor an EOS token to start an input with")
        own = self._backend.token_to_id(self.start_text)
        self.start: int = self.wrapper.convert_tokens_to_ids(self.start_text) if own is None else own

    @property
    def wrapper(self) -> Any:
        return self._wrap()

    def require_rows(self, rows: int, model: str) -> None:
        if self.start >= rows:
            raise InputError(f"{model} has another model's tokenizer: save its own beside the weights")

    @cached_property
    def size(self) -> int:
        return int(self._backend.get_vocab_size())

    def fill(self, template: str, words: Sequence[str]) -> list[Prompt]:
        """`template` with each word in its `<word>` slot. A space before the slot belongs to the word."""
        before, slot, after = template.partition(SLOT)
        if not all(words := listed(words, "words")) or not slot:
            raise InputError(f"give a template with {SLOT} in it, and no empty word")
        if SLOT in after:
            raise InputError(f"a template has one {SLOT}, and this has more")
        first = len(before.removesuffix(" "))
        encodings = self._backend.encode_batch([before + word + after for word in words], add_special_tokens=False)
        prompts = []
        for word, encoding in zip(words, encodings, strict=True):
            start = () if encoding.ids[0] == self.start else (self.start,)
            last = len(before) + len(word)
            own = [i for i, (a, b) in enumerate(encoding.offsets, len(start)) if b > first and a < last]
            prompts.append(Prompt((*start, *encoding.ids), range(own[0], own[-1] + 1)))
        return prompts

    def encode(self, texts: Sequence[str], *, start_token: bool = True) -> list[Prompt]:
        """Each text, with its last token as its word."""
        found = [tuple(own.ids) for own in self._backend.encode_batch(listed(texts, "texts"), add_special_tokens=False)]
        found = [(self.start, *ids) if start_token and ids[:1] != (self.start,) else ids for ids in found]
        return [Prompt(ids, range(len(ids) - 1, len(ids))) for ids in found]

    def token(self, word: str) -> int:
        """The id of a word that is one token inside a sentence, after its space."""
        (ids,) = self.pieces([word.removeprefix(" ")])
        if len(ids) != 1:
            raise InputError(f"{word!r} is not one token but {self.text(ids)}: choose another word, or give an id")
        return ids[0]

    def pieces(self, words: Sequence[str], *, leading_space: bool = True) -> list[tuple[int, ...]]:
        """Each word's tokens as they stand inside a sentence, or else at the start of a line."""
        # After another word, because SentencePiece adds a second space at the start of a text.
        return [prompt.word_ids for prompt in self.fill(("a " if leading_space else "a\n") + SLOT, words)]

    def alone(self, words: Sequence[str], *, start_token: bool = True, leading_space: bool = True) -> list[Prompt]:
        """Each word as a whole input."""
        start = (self.start,) if start_token else ()
        pieces = self.pieces(words, leading_space=leading_space)
        return [Prompt(start + ids, range(len(start), len(start + ids))) for ids in pieces]

    def single_tokens(self, words: Iterable[str]) -> dict[str, int]:
        """The words that are one token, in order, with that token."""
        known = self._spelled
        candidates = [word for word in listed(words, "words") if word in known]
        pieces = zip(candidates, self.pieces(candidates), strict=True)
        return {word: ids[0] for word, ids in pieces if len(ids) == 1}

    @cached_property
    def _spelled(self) -> set[str]:
        return {text.strip() for text in self.vocabulary}

    @cached_property
    def vocabulary(self) -> list[str]:
        """Each token's text, leading space included."""
        anchor = self._backend.encode("a", add_special_tokens=False).ids
        skip = len(self._backend.decode(anchor))
        texts = self._backend.decode_batch([[*anchor, i] for i in range(self.size)], False)
        return [text[skip:] for text in texts]

    def text(self, ids: Iterable[int]) -> list[str]:
        """The text of each token. Embedding tables are often padded past the tokenizer's end."""
        return [self.vocabulary[i] if 0 <= i < self.size else "" for i in ids]

    def chat(self, question: str, answer_start: str) -> str | None:
        """The chat template's text with the answer begun, or None if the model has no template that can give one."""
        import jinja2

        if not self.wrapper.chat_template:
            return None
        template = _TODAY.sub(lambda call: repr(_FIXED_DATE.strftime(call[2])), self.wrapper.get_chat_template())
        try:
            rendered = self.wrapper.apply_chat_template(
                [{"role": "user", "content": question}, {"role": "assistant", "content": answer_start}],
                tokenize=False,
                continue_final_message=True,
                enable_thinking=False,
                chat_template=template,
            )
        except (ValueError, TypeError, jinja2.TemplateError):
            return None
        return str(rendered)
