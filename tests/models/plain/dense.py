"""Padding, masks and list edits, for the transcriptions."""

import re

import torch

from recsys_core.models.base.edits import NO_EDIT
from recsys_core.models.base.evidence import Piece


class Transcription:
    def __init__(self, model, history):
        self.model, self.history, self.config, self.data = model, history, model.config, model.data
        self.event_weights = dict(
            zip(zip(history.users.tolist(), history.items.tolist(), strict=True), history.weights.tolist(), strict=True)
        )

    def weight(self, user, item):
        """An item that is added weighs 1."""
        return self.event_weights.get((user, item), 1.0)

    def scores_under(self, user, edit=NO_EDIT):
        return sum(self.parts(self.inputs(user, edit)).values()).detach().numpy()


def words_of(text):
    """Enough for the village, whose words have one form each."""
    return re.findall("[a-z]+", text.lower())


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
