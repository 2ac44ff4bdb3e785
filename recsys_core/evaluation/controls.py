"""What a run gains over a control: the same model untrained, or with one attention made uniform."""

from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict

from recsys_core.evaluation.paired import paired_change
from recsys_core.evaluation.protocol import Ranks, quick_check
from recsys_core.models.base.contract import Model, new_model


class Gain(BaseModel):
    """In NDCG@10 on validation, user by user."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)
    ndcg: float  # the control's
    gain: float
    low: float  # 95%, by bootstrap over users
    high: float

    @property
    def clear(self) -> bool:
        return self.low > 0

    def __str__(self) -> str:
        return f"{self.gain:+.4f} ({self.low:+.4f} to {self.high:+.4f})"


def gain_over(control: Ranks, own: Ranks) -> Gain:
    """Over the control's users, who may be a sample of the run's."""
    before = control.per_user("ndcg")[:, 9]
    after = own.per_user("ndcg")[np.isin(own.users, control.users), 9]
    change = paired_change(control.users, before, after)
    return Gain(ndcg=before.mean(), gain=change.mean, low=change.low, high=change.high)


def rank_untrained(model: Model[Any], seed: int) -> Ranks:
    """The model as training found it. A stored run's counts took no training, so it has those already."""
    blank = new_model(type(model), model.config, model.data, seed, model.device, model)
    for empty, stored in zip(blank.buffers(), model.buffers(), strict=True) if model.counted else ():
        empty.copy_(stored)
    return quick_check(blank.eval().scorer(model.data.train))


def what_training_added(found: Gain) -> str:
    figures = f"validation NDCG@10 went from {found.ndcg:.4f} untrained to {found.ndcg + found.gain:.4f}"
    if found.clear:
        return f"Training helped: {figures}, a gain of {found}."
    harm = "made it worse" if found.high < 0 else "added nothing that chance could not"
    return f"Training {harm}: {figures}, a change of {found}. Do not take its attention for something learned."


def what_attention_adds(found: Gain) -> str:
    verb = "adds accuracy" if found.clear else "costs accuracy" if found.high < 0 else "adds no clear accuracy"
    return f"It {verb} over uniform weights: {found} in validation NDCG@10."
