"""Words, with their places in the original text, and the vocabulary that a model reads."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np
import regex
from scipy import sparse

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{_UNSPACED}]]"
# Scripts written without spaces are cut with no dictionary: a kana run, or else one character, is a word.
_WORD = regex.compile(
    rf"""
      \p{{Katakana}}[\p{{Katakana}}ーｰﾞﾟ\p{{M}}]*
    | \p{{Hiragana}}[\p{{Hiragana}}ー\p{{M}}]*
    | (?=[[{_UNSPACED}]&&[\p{{L}}\p{{N}}]] | \p{{Extended_Pictographic}} | \p{{Regional_Indicator}}) \X
    | {_LETTER} (?: {_LETTER} | \p{{M}} | [\u200c\u200d] | ['’\u00ad](?={_LETTER}) )*
    """,
    regex.VERBOSE | regex.VERSION1,
)
# A soft hyphen, and the choice between a symbol's text and emoji forms, do not make another word.
_RESPELLINGS = str.maketrans("’", "'", "\u00ad\ufe0e\ufe0f")

_STOP_WORDS = """
a about after again against all also am an and any are as at be because been before being between both but by
can could did do does doing down during each for from had has have having he her here hers herself him himself
his how i if in into is it its itself just me more most my no nor not of off on once only onto or other our out
over own same she should so some such than that the their them themselves then there these they this those
through to too under until up upon us very was we were what when where which while who whom whose why will with
would you your
"""
STOP_WORDS = frozenset([*_STOP_WORDS.split(), *ascii_lowercase])  # a lone letter is an initial, or part of “a.k.a.”


class Token(NamedTuple):
    word: str  # as the vocabulary spells it
    start: int
    end: int


def tokenize(text: str) -> list[Token]:
    return [Token(_spelling(match[0]), *match.span()) for match in _WORD.finditer(text)]


def words_of(text: str) -> list[str]:
    return [_spelling(word) for word in _WORD.findall(text)]


def _spelling(word: str) -> str:
    if not word.isascii():
        word = unicodedata.normalize("NFKC", word.translate(_RESPELLINGS))
    return word.casefold().removesuffix("'s")


def choose_words(texts: Iterable[str], *, size: int, min_texts: int, skip_stop_words: bool) -> list[str]:
    """The `size` words that stand in most texts, commonest first."""
    counts = Counter(word for text in texts for word in set(words_of(text)))
    skipped = STOP_WORDS if skip_stop_words else frozenset()
    kept = [word for word, count in counts.items() if count >= min_texts and word not in skipped]
    return sorted(kept, key=lambda word: (-counts[word], word))[:size]


class Vocabulary:
    """Reads the first `max_words` known words of a text."""

    def __init__(self, words: Sequence[str], max_words: int) -> None:
        self.words = list(words)
        self.numbers = {word: number for number, word in enumerate(words)}
        self.max_words = max_words

    def __len__(self) -> int:
        return len(self.words)

    def read(self, text: str) -> np.ndarray:
        """The numbers of the words read, in text order."""
        known = (self.numbers[word] for word in words_of(text) if word in self.numbers)
        return np.fromiter(islice(known, self.max_words), dtype=np.int64)

    def locate(self, tokens: Sequence[Token]) -> np.ndarray:
        """Each token's word number, or -1 for one that is not read."""
        numbers = np.array([self.numbers.get(token.word, -1) for token in tokens], dtype=np.int64)
        return np.where(np.cumsum(numbers >= 0) <= self.max_words, numbers, -1)

    def count(self, readings: Sequence[np.ndarray]) -> sparse.csr_array:
        """Texts x words: how often each word was read."""
        rows = np.repeat(np.arange(len(readings)), [len(reading) for reading in readings])
        words = np.concatenate([np.empty(0, dtype=np.int64), *readings])
        ones = np.ones(len(words), dtype=np.float32)
        return sparse.csr_array((ones, (rows, words)), shape=(len(readings), len(self)))
