"""Cutting a text into words, and what its language says of each: is it a stop word, and what is it a form of."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise
from math import log1p
from typing import NamedTuple

import regex
import rjieba
import simplemma
import stopwordsiso
from icu4py.breakers import WordBreaker
from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

AUTO = "auto"
NONE = "none"
CODES = sorted(stopwordsiso.langs())
Span = tuple[int, int]

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_UNSPACED_LETTER = rf"[[{_UNSPACED}]&&[\p{{L}}\p{{N}}]]"
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{_UNSPACED}]]"
_SPACED_WORD = rf"""
      (?=\p{{Extended_Pictographic}} | \p{{Regional_Indicator}}) \X
    | {_LETTER} (?: {_LETTER} | \p{{M}} | [\u200c\u200d] | ['’\u00ad](?={_LETTER}) )*
"""
_FLAGS = regex.VERBOSE | regex.VERSION1
# A stretch of a script that is written without spaces, or else a word.
_STRETCH = regex.compile(rf"{_UNSPACED_LETTER} (?: {_UNSPACED_LETTER} | [ーｰﾞﾟ\p{{M}}] )* | {_SPACED_WORD}", _FLAGS)
# With no dictionary, a run of kana is a word, and so is any other character of those scripts.
_PLAIN_WORD = regex.compile(
    rf"""
      \p{{Katakana}}[\p{{Katakana}}ーｰﾞﾟ\p{{M}}]*
    | \p{{Hiragana}}[\p{{Hiragana}}ー\p{{M}}]*
    | (?={_UNSPACED_LETTER}) \X
    | {_SPACED_WORD}
    """,
    _FLAGS,
)
_IS_UNSPACED = regex.compile(_UNSPACED_LETTER, _FLAGS)
_IS_HAN = regex.compile(r"\p{Han}+")
_SPACE_BEFORE = regex.compile(rf"(?<={_UNSPACED_LETTER}[ \u3000]+)", _FLAGS)
_SPACE_AFTER = regex.compile(rf"[ \u3000]+{_UNSPACED_LETTER}", _FLAGS)
_LONGEST_WORD = 5  # characters. A longer stretch between a writer's spaces is a phrase, and is cut further

# A soft hyphen, and the choice between a symbol's text and emoji forms, do not make another word.
_RESPELLINGS = str.maketrans("’", "'", "\u00ad\ufe0e\ufe0f")
_BRITISH = ((regex.compile(r"(?<=\w{3})our"), "or"), (regex.compile(r"(?<=\w{3}[iy])s(?=e$|er$|ation)"), "z"))
# A bare number is mostly a year or a size, a lone letter is an initial, and a kana or two is an ending.
_SAYS_NOTHING = regex.compile(r"\d+|[a-z]|\p{Hiragana}{1,2}")
# The library's English list would drop "computer", "fire", "home" and "research".
_ENGLISH_STOP_WORDS = """
a about after again against all also am an and any are as at be because been before being between both but by
can could did do does doing down during each for from had has have having he her here hers herself him himself
his how i if in into is it its itself just me more most my no nor not of off on once only onto or other our out
over own same she should so some such than that the their them themselves then there these they this those
through to too under until up upon us very was we were what when where which while who whom whose why will with
would you your
"""


class Token(NamedTuple):
    word: str  # in lower case
    start: int
    end: int


@dataclass(frozen=True)
class Language:
    """`code` is one of `CODES`, or `NONE` for no stop words and no word forms."""

    code: str
    phrases: Collection[str] = frozenset()  # words to keep whole, though a segmenter would cut them

    def tokenize(self, text: str) -> list[Token]:
        return [Token(self.spelling(text[start:end]), start, end) for start, end in self._spans(text)]

    def words_of(self, text: str) -> list[str]:
        if text.isascii():
            return [self.spelling(word) for word in _STRETCH.findall(text)]
        return [token.word for token in self.tokenize(text)]

    def spelling(self, word: str) -> str:
        if not word.isascii():
            word = unicodedata.normalize("NFKC", word.translate(_RESPELLINGS))
        return word.lower().removesuffix("'s")

    def root(self, word: str) -> str:
        """What all the forms and spellings of a word have in common."""
        return _root(word, self.code)

    def is_stop_word(self, word: str) -> bool:
        return word in self._stop_words or (self.code != NONE and bool(_SAYS_NOTHING.fullmatch(word)))

    @cached_property
    def _stop_words(self) -> frozenset[str]:
        return frozenset(_ENGLISH_STOP_WORDS.split() if self.code == "en" else stopwordsiso.stopwords(self.code))

    def _spans(self, text: str) -> Iterator[Span]:
        for match in _STRETCH.finditer(text):
            stretch = match[0]
            start, end = match.span()
            if not _IS_UNSPACED.match(stretch) or _is_set_apart(text, start, end):
                yield start, end
                continue
            # ICU's dictionary is the better for Japanese and Thai, but lacks many of today's Chinese words.
            chinese = self.code != "ja" and _IS_HAN.fullmatch(stretch)
            pieces = rjieba.cut(stretch) if chinese else list(WordBreaker(stretch, "und"))
            yield from pairwise(accumulate(map(len, self._joined(pieces)), initial=start))

    def _joined(self, pieces: list[str]) -> Iterator[str]:
        while pieces:
            longest = min(len(pieces), _LONGEST_WORD)
            count = next((count for count in range(longest, 1, -1) if "".join(pieces[:count]) in self.phrases), 1)
            yield "".join(pieces[:count])
            pieces = pieces[count:]

    def with_phrases_of(self, texts: Iterable[str]) -> "Language":
        """It learns what writers set apart, and what a lone character is nearly always part of: 玻 of 玻尿酸."""
        words = Counter[str]()
        pairs = Counter[tuple[str, str]]()
        for tokens in map(self.tokenize, filter(_IS_UNSPACED.search, texts)):
            tokens = [token for token in tokens if _IS_UNSPACED.match(token.word) and not self.is_stop_word(token.word)]
            words.update(token.word for token in tokens)
            pairs.update((first.word, second.word) for first, second in pairwise(tokens) if first.end == second.start)
        bound = (
            "".join(pair)
            for pair, count in pairs.items()
            if any(len(word) == 1 and count >= max(3, 0.8 * words[word]) for word in pair)
        )
        return Language(self.code, frozenset([*words, *bound]))


class PlainLanguage(Language):
    """How the runs read that name no language: with no dictionary, and with each form as a word of its own."""

    def spelling(self, word: str) -> str:
        return super().spelling(word).casefold()

    def root(self, word: str) -> str:
        return word

    def _spans(self, text: str) -> Iterator[Span]:
        return (match.span() for match in _PLAIN_WORD.finditer(text))


def language_of(texts: Sequence[str]) -> str:
    """The one with the most stop words in the texts. Tags and bare names have next to none, and pass for English.

    Many different ones count for more than one that is frequent: "sea" is a stop word in Spanish.
    """
    cut = PlainLanguage(NONE).words_of
    words = Counter(word for text in texts[:: len(texts) // 1000 + 1] for word in cut(text[:1000]))
    telling = {word for word in words if not word.isascii() or (word.isalpha() and len(word) > 1)}
    hits = {code: [words[word] for word in stopwordsiso.stopwords(code) & telling] for code in ("en", *CODES)}
    best = max(hits, key=lambda code: sum(map(log1p, hits[code])))
    return best if len(hits[best]) > 1 and sum(hits[best]) > 0.04 * words.total() else "en"


def checked_language(typed: str) -> str:
    """A code as people type it: "ES" and "zh-CN" are "es" and "zh"."""
    code = regex.split("[-_]", typed.strip().lower())[0]
    if code not in (AUTO, NONE, *CODES):
        raise ValueError(f"Give {AUTO}, {NONE} or one of these codes: {', '.join(CODES)}")
    return code


def _is_set_apart(text: str, start: int, end: int) -> bool:
    """Whether the writer put a space between this short stretch and the next or the last in such a script."""
    return end - start <= _LONGEST_WORD and bool(_SPACE_BEFORE.match(text, start) or _SPACE_AFTER.match(text, end))


@lru_cache(2**18)
def _root(word: str, code: str) -> str:
    code = {"no": "nb", "hr": "hbs"}.get(code, code)
    if code in SUPPORTED_LANGUAGES:
        word = simplemma.lemmatize(word, code)
    word = word.casefold()
    for british, american in _BRITISH if code == "en" else ():
        word = british.sub(american, word)
    return word
