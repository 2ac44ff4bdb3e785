"""Padding, masks and list edits, for the transcriptions."""

import torch

from recsys_core.models.base.edits import NO_EDIT
from recsys_core.models.base.evidence import Piece


class Transcription:
    def __init__(self, model, history):
        self.model, self.history, self.config, self.data = model, history, model.config, model.data
        self.event_weights = dict(
            zip(zip(history.users.tolist(), history.items.tolist(), strict=True), history.weights.tolist(), strict=True)
        )

    def likeness(self, without=None):
        found = vars(self).setdefault("likenesses", {})
        if without not in found:
            found[without] = likeness(self.data.train, self.config.similar_items, without)
        return found[without]

    def weight(self, user, item):
        """An item that is added weighs 1."""
        return self.event_weights.get((user, item), 1.0)

    def scores_under(self, user, edit=NO_EDIT):
        return sum(self.parts(self.inputs(user, edit)).values()).detach().numpy()


def padded(lists):
    """Ids, row x slot, and which slots are real."""
    width = max([1, *map(len, lists)])
    ids = torch.tensor([[*row, *[0] * (width - len(row))] for row in lists], dtype=torch.int64)
    return ids, torch.arange(width) < torch.tensor([len(row) for row in lists])[:, None]


def softmax_over(logits, real):
    """Over the real entries of the last axis. A row with none is all zeros."""
    return torch.softmax(logits.masked_fill(~real, -1e30), -1) * real


def edited(ids, edit, kind, added=(), of=-1):
    return [one for one in dict.fromkeys([*ids, *added]) if Piece(kind, one, of) not in edit.removed]


def against_all(positive, logits, open_to):
    """Cross-entropy of each true item's logit against those of the items that are open to its user."""
    rivals = torch.cat([positive[..., None], logits.masked_fill(~open_to, -torch.inf)], -1)
    return -torch.log_softmax(rivals, -1)[..., 0]


def boost(layer, total, alone=False):
    g, c = layer.start * layer.growth.exp()
    return (1 if alone else layer.weight) * g * torch.log(1 + c * total)


def split(layer, terms):
    """By "personal" and "share": each term's fraction of their total, and of the part."""
    personal = terms / terms.sum() if terms.sum() > 0 else terms
    return {"personal": personal, "share": personal * boost(layer, terms.sum())}


def likeness(train, slots, without=None):
    """Scored item x past item, over each item's strongest `slots`. One user can be left out of the sums."""
    x, lengths = torch.tensor(train.weighted.toarray()).double(), torch.tensor(train.lengths).double().clamp(min=1)
    counts = x.sum(0).clamp(min=1)
    by_user = x[:, :, None] * x[:, None] / lengths[:, None, None] ** 0.5 / counts[:, None] ** 0.4 / counts**0.5
    by_user = by_user * (1 - torch.eye(len(counts)))
    kept = by_user.sum(0).round(decimals=7).argsort(dim=1, descending=True, stable=True).argsort(1) < slots
    return by_user[[user for user in range(len(x)) if user != without]].sum(0) * kept
