"""What the models that read words share: their settings, their vocabulary, and any pretrained vectors."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
import torch
from jaxtyping import Float
from pydantic import AfterValidator, BeforeValidator, Field
from torch import Tensor, nn
from torch.nn import functional as F

from recsys_core.data.dataset import Dataset
from recsys_core.data.languages import AUTO, CODES, NONE, checked_language
from recsys_core.data.text import LANGUAGE, LEARNED, WORDS, Vocabulary, choose_words, language_for
from recsys_core.errors import HeedError
from recsys_core.models.base.config import described
from recsys_core.models.ops.bags import Bags
from recsys_core.models.ops.encoders import ENGLISH, MULTILINGUAL, Say, encode_words

WIDTH = 128  # of a stored vector: the encoder's leading principal components
_ENCODER_WIDTH = 1024  # a narrower encoder's vectors are padded to this, and a wider one's are cut
_MOST_RARE_WORDS = 50_000
_PROBES = 16  # known words, which show whether an encoder is still the one that it was


def _typed_encoder(typed: Any) -> str:
    name = str(typed).strip()
    return NONE if name.lower() in ("", NONE) else name


LanguageCode = Annotated[
    str,
    described(
        "The texts' language, as a code such as es or zh, which decides the stop words and the word forms. auto goes "
        "by the texts, and none reads every word as it is spelt.",
        group="Words",
    ),
    Field(examples=[AUTO, NONE, *CODES]),
    AfterValidator(checked_language),
]
TextEncoder = Annotated[
    str,
    described(
        "A pretrained model that gives each word a vector to start from: its name on the Hugging Face Hub, or its "
        "folder. It is downloaded once, and the run needs it no more. none learns the words from your data alone.",
        group="Words",
    ),
    Field(examples=[NONE, MULTILINGUAL, ENGLISH]),
    BeforeValidator(_typed_encoder),
]
ABSENT = {"language": AUTO, "text_encoder": NONE}
LABELS = {"language": "Language of the texts", "text_encoder": "Pretrained word vectors"}


def word_vocabularies(config: Any, data: Dataset, size: int, **choosing: Any) -> dict[str, list[str]]:
    """The `size` commonest words of the items with training events. An encoder can read the catalogue's others too."""
    texts = [data.texts[item] for item in np.flatnonzero(data.train.popularity)] if size else []
    language = language_for(texts, config.language)
    learned = choose_words(texts, language, **{"min_texts": 2, **choosing})[:size]
    chosen = {WORDS: learned, LANGUAGE: [language.code]}
    if config.text_encoder == NONE or not learned:
        return chosen
    rare = Vocabulary(chosen, data).lacking(data.texts)[:_MOST_RARE_WORDS]
    return chosen | {WORDS: learned + rare, LEARNED: learned}


class Pretrained(nn.Module):
    """A run's own copy of its words' pretrained vectors, which training leaves as they are."""

    vectors: Float[Tensor, "word width"]
    centre: Float[Tensor, " encoder_width"]
    basis: Float[Tensor, "encoder_width width"]

    def __init__(self, encoder: str, words: Sequence[str], n_learned: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.words = words
        self.n_learned = n_learned
        self.register_buffer("vectors", torch.zeros(len(words), WIDTH, dtype=torch.float16))
        self.register_buffer("centre", torch.zeros(_ENCODER_WIDTH))
        self.register_buffer("basis", torch.zeros(_ENCODER_WIDTH, WIDTH))

    @classmethod
    def of(cls, config: Any, vocabularies: Any) -> "Pretrained | None":
        if LEARNED not in vocabularies:
            return None
        return cls(config.text_encoder, vocabularies[WORDS], len(vocabularies[LEARNED]))

    def fill(self, say: Say) -> None:
        """The components are those of the learned words, so no held-out item has a say in them."""
        encoded = self._encoded(self.words, say)
        learned = encoded[: self.n_learned]
        axes = torch.linalg.eigh(learned.T.double().cov(correction=0)).eigenvectors.flip(1)[:, :WIDTH]
        self.centre.copy_(learned.mean(0))
        self.basis.copy_(axes * axes.sum(0).sign())
        self.vectors.copy_(self._reduced(encoded))

    def fill_from(self, first: int, say: Say) -> None:
        """Encode the words that were added after the first so many."""
        probes = min(first, _PROBES)
        vectors = self._reduced(self._encoded([*self.words[:probes], *self.words[first:]], say))
        if (vectors[:probes] - self.vectors[:probes]).abs().max() > 0.02:
            raise HeedError(
                f"The text encoder {self.encoder!r} is no longer the model that this run was trained with.",
                "Put that model back, or train again with `heed update`.",
            )
        self.vectors[first:] = vectors[probes:]

    def _encoded(self, words: Sequence[str], say: Say) -> Tensor:
        encoded = encode_words(self.encoder, words, say)
        return F.pad(encoded, (0, _ENCODER_WIDTH - encoded.shape[1])).to(self.basis)

    def _reduced(self, encoded: Tensor) -> Tensor:
        return F.normalize((encoded - self.centre) @ self.basis)


class WordEmbeddings(nn.Module):
    """Part of a network. A word's embedding is its own learned row, plus a learned map of any pretrained vector."""

    pretrained: Pretrained | None

    def lay_out_words(self, n_words: int, width: int, spread: float, pretrained: Pretrained | None) -> None:
        self.pretrained = pretrained
        if pretrained is None:
            self.words = nn.Parameter(torch.randn(n_words, width) * spread)
            return
        # Nothing here is random, so every seed starts from the same meanings.
        self.words = nn.Parameter(torch.zeros(pretrained.n_learned, width))
        self.from_pretrained = nn.Parameter(torch.eye(WIDTH, width) * spread * width**0.5)

    def embed_words(self, texts: Bags) -> tuple[Float[Tensor, "word width"], Bags]:
        """The embeddings of the words that these texts use, and the texts with their words numbered to match."""
        if self.training and self.pretrained is None:  # a batch uses most of the vocabulary
            return self.words, texts
        used, columns = texts.columns.unique(return_inverse=True)
        embedded = self.words.index_select(0, used.clamp(max=len(self.words) - 1))
        if self.pretrained is not None:
            mapped = self.pretrained.vectors[used].to(embedded) @ self.from_pretrained
            embedded = mapped + embedded * (used < len(self.words))[:, None]
        return embedded, replace(texts, columns=columns)
