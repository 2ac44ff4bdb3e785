"""Each model's equations, written out densely and slowly over the fast model's parameters.

A transcription is made from a model and its histories. `inputs(user, edit)` gives plain lists with the edit
carried out on them, `parts(inputs)` the named terms of that user's scores, `scores(users)` a batch of
unedited scores, and `loss()` the training loss with no dropout and every item as a negative.
"""

from tests.models.plain.arse import PlainArse
from tests.models.plain.baselines import PlainEase, PlainItemKnn, PlainPopularity, PlainTrending
from tests.models.plain.carca import PlainCarca
from tests.models.plain.gate import PlainGate
from tests.models.plain.trio import PlainTrio

PLAIN = {
    "trio": PlainTrio,
    "gate": PlainGate,
    "arse": PlainArse,
    "carca": PlainCarca,
    "popularity": PlainPopularity,
    "trending": PlainTrending,
    "itemknn": PlainItemKnn,
    "ease": PlainEase,
}


def plain_of(scorer):
    return PLAIN[scorer.model.name](scorer.model, scorer.history)
