"""A model's outline and tokens: from the cache, or else from `transformers`."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from horsa.encoders.checking import Checking
from horsa.encoders.transformer.outline import Outline
from horsa.encoders.transformer.recipe import Recipe
from horsa.encoders.transformer.tokens import tokenize
from horsa.encoders.windows import Text, Tokens
from horsa.runtime.cache import Arrays


class Known:
    """Only facts are kept. Notices and refusals follow from them anew in each run."""

    def __init__(self, recipe: Recipe, checking: Checking) -> None:
        self._recipe, self._checking = recipe, checking
        self._files = recipe.checkpoint.identity

    @cached_property
    def outline(self) -> Outline:
        def learn() -> Arrays:
            text = json.dumps(vars(self._inspected[0]))
            return {"json": np.frombuffer(text.encode(), np.uint8)}

        subject = self._files and ["outline", self._files, self._recipe.with_head]
        return Outline(**json.loads(self._checking.recall(subject, learn)["json"].tobytes()))

    def tokens(self, texts: Sequence[Text], *, special_tokens: bool = True) -> list[Tokens]:
        def learn() -> Arrays:
            found = tokenize(self._inspected[1], texts, special_tokens=special_tokens)
            columns = [np.stack([*one.arrays, one.words, one.first_words]) for one in found]
            return {"all": np.hstack(columns), "ends": np.cumsum([len(one.ids) for one in found])}

        # A tokenizer written in Python, which has no offsets, may call on any library.
        is_sealed = self._files and self.outline.has_offsets
        written = [[text.string, text.word_ends] for text in texts]
        subject = ["tokens", self._files, special_tokens, written] if is_sealed else None
        stored = self._checking.recall(subject, learn)
        return [
            Tokens((ids, types), words, first_words)
            for ids, types, words, first_words in np.hsplit(stored["all"], stored["ends"][:-1])
        ]

    @cached_property
    def _inspected(self) -> tuple[Outline, Any]:
        from horsa.encoders.transformer.inspection import inspect

        return inspect(self._recipe)
