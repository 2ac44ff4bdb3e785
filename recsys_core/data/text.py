"""The words that a model reads, and how it finds them in a text."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import islice

import numpy as np
from scipy import sparse

from recsys_core.data.dataset import Dataset
from recsys_core.data.languages import AUTO, Language, PlainLanguage, Token, language_of

# A model's vocabularies. With pretrained vectors, WORDS goes on past LEARNED, to words that are too rare to learn.
WORDS = "words"
LEARNED = "learned words"
LANGUAGE = "language"


def language_for(texts: Sequence[str], code: str) -> Language:
    return Language(language_of(texts) if code == AUTO else code).with_phrases_of(texts)


def choose_words(
    texts: Iterable[str], language: Language, *, min_texts: int = 1, skip_stop_words: bool = True
) -> list[str]:
    """The words that stand in enough texts, commonest first. Each goes by its commonest form."""
    forms: dict[str, Counter[str]] = defaultdict(Counter)
    in_texts = Counter[str]()
    for words in map(language.words_of, texts):
        roots = {word: language.root(word) for word in words if not (skip_stop_words and language.is_stop_word(word))}
        in_texts.update(set(roots.values()))
        for word, root in roots.items():
            forms[root][word] += 1
    counts = {forms[root].most_common(1)[0][0]: count for root, count in in_texts.items() if count >= min_texts}
    return sorted(counts, key=lambda word: (-counts[word], word))


def recurring_words(texts: Sequence[str], language: Language) -> list[list[str]]:
    """For each text, its words that another text has too, with no stop words, and each in its commonest form."""
    spelt = {language.root(word): word for word in choose_words(texts, language, min_texts=2)}
    telling = ([word for word in language.words_of(text) if not language.is_stop_word(word)] for text in texts)
    return [[spelt[root] for root in map(language.root, words) if root in spelt] for words in telling]


class Vocabulary:
    """Reads the first `max_words` known words of a text, in any of their forms."""

    def __init__(self, vocabularies: Mapping[str, Sequence[str]], data: Dataset, max_words: int = sys.maxsize) -> None:
        self.words = list(vocabularies[WORDS])
        self.max_words = max_words
        self._data = data
        self.plain = LANGUAGE not in vocabularies
        self.language = PlainLanguage("en") if self.plain else Language(vocabularies[LANGUAGE][0], set(self.words))
        self._spelt = {word: number for number, word in enumerate(self.words)}
        self.number = lru_cache(2**17)(self._number)

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def texts(self) -> list[str]:
        """What it reads of each item, and then of a new one. A plain run reads a title only where there is no text."""
        items = self._data.items
        if self.plain:
            return [*items["text"].where(items["text"] != "", items["title"]), ""]
        return [*self._data.texts, ""]

    @cached_property
    def _by_root(self) -> dict[str, int]:
        return {self.language.root(word): number for word, number in self._spelt.items()}

    def _number(self, word: str) -> int:
        """Of a token's word, or -1. A stop word is no form of another word: "us" is not "we"."""
        if word in self._spelt:
            return self._spelt[word]
        return -1 if self.language.is_stop_word(word) else self._by_root.get(self.language.root(word), -1)

    def read(self, text: str) -> np.ndarray:
        """The numbers of the words read, in text order."""
        known = (number for number in map(self.number, self.language.words_of(text)) if number >= 0)
        return np.fromiter(islice(known, self.max_words), dtype=np.int64)

    def locate(self, tokens: Sequence[Token]) -> np.ndarray:
        """Each token's word number, or -1 for one that is not read."""
        numbers = np.array([self.number(token.word) for token in tokens], dtype=np.int64)
        return np.where(np.cumsum(numbers >= 0) <= self.max_words, numbers, -1)

    def tokens_read(self, text: str) -> list[Token]:
        tokens = self.language.tokenize(text)
        numbered = zip(tokens, self.locate(tokens), strict=True)
        return [token._replace(word=self.words[number]) for token, number in numbered if number >= 0]

    def lacking(self, texts: Iterable[str]) -> list[str]:
        """The words of these texts that it does not know, commonest first."""
        return [word for word in choose_words(texts, self.language) if self.number(word) < 0]

    def count(self, readings: Sequence[np.ndarray]) -> sparse.csr_array:
        """Texts x words: how often each word was read."""
        rows = np.repeat(np.arange(len(readings)), [len(reading) for reading in readings])
        words = np.concatenate([np.empty(0, dtype=np.int64), *readings])
        ones = np.ones(len(words), dtype=np.float32)
        return sparse.csr_array((ones, (rows, words)), shape=(len(readings), len(self)))
