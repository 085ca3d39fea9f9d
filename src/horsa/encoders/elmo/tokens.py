"""Sentences as ELMo reads them: Penn-style tokens, each a row of character ids."""

import numpy as np
from nltk.tokenize import NLTKWordTokenizer
from numpy.typing import NDArray

_BEGIN_SENTENCE, _END_SENTENCE, _BEGIN_WORD, _END_WORD, PADDING = range(256, 261)

# ELMo's training text has straight quotes, and the tokenizer finds "n't" only with them.
_STRAIGHT = str.maketrans("‘’“”", "''\"\"")


def penn_tokens(words: tuple[str, ...]) -> tuple[list[str], NDArray[np.int32]]:
    """Return a sentence's tokens, and each token's word number.

    >>> tokens, numbers = penn_tokens(("“Don’t,”", "said", "Mr.", "Lee."))
    >>> tokens, numbers.tolist()
    (['"', 'Do', "n't", ',', '"', 'said', 'Mr.', 'Lee', '.'], [0, 0, 0, 0, 0, 1, 2, 3, 3])
    """
    plain = [word.translate(_STRAIGHT).replace("``", '"').replace("''", '"') for word in words]
    tokens = NLTKWordTokenizer().tokenize(" ".join(plain))
    tokens = [token.replace("``", '"').replace("''", '"') for token in tokens]
    # The tokens hold every character but the spaces, so counting characters finds their words.
    word_ends = np.cumsum([len("".join(word.split())) for word in plain])
    numbers = np.searchsorted(word_ends[:-1], np.cumsum([len(token) for token in tokens]))
    return tokens, numbers.astype(np.int32)


def character_ids(tokens: list[str], width: int) -> NDArray[np.int16]:
    """Return (tokens + 2) × width ids: <S>, the tokens' UTF-8 bytes, and </S>."""
    spelled = [[_BEGIN_SENTENCE], *(list(token.encode()) for token in tokens), [_END_SENTENCE]]
    ids = np.full((len(spelled), width), PADDING, np.int16)
    for row, characters in zip(ids, spelled, strict=True):
        marked = [_BEGIN_WORD, *characters[: width - 2], _END_WORD]
        row[: len(marked)] = marked
    return ids
