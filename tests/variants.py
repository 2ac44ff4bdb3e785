"""Tiny models with every setting stated, so that no test depends on a default."""

from functools import cache

import torch

from recsys_core.models.base.contract import NeuralModel, new_model
from recsys_core.models.registry import MODELS
from recsys_core.training.loop import Progress, train_epochs
from tests.synthetic import village

_TRAINING = {
    "epochs": 2,
    "patience": 2000,
    "learning_rate": 0.01,
    "weight_decay": 0,
    "decoupled_decay": True,
    "averaging": 0,
}
# No dropout, one batch, and every item a negative: the loss is then a fixed function of the weights.
SETTINGS = {
    "trio": {
        **_TRAINING,
        "width": 6,
        "likeness": True,
        "friends": True,
        "max_history": 11,
        "predict": "next",
        "clock": "own",
        "trending": True,
        "pooling": "attention",
        "vocabulary": 1000,
        "max_words": 7,
        "attributes": True,
        "counts": True,
        "neighbors": 9,
        "ridge_users": 100,
        "ridge_penalty": 3,
        "folds": 3,
        "batch_size": 4096,
        "negatives": 1024,
        "focus": 0.15,
        "dropout": 0,
        "cold_dropout": 0,
        "new_lift": 0.5,
    },
    "gate": {
        **_TRAINING,
        "width": 6,
        "outer_width": 8,
        "rho": 5,
        "recency": 4,
        "fusion": "gate",
        "tied": False,
        "unit_ratings": True,
        "refit_penalty": 0.1,
        "pooling": "attention",
        "d_a": 3,
        "max_words": 7,
        "vocabulary": 1000,
        "min_texts": 2,
        "skip_stop_words": True,
        "neighbors": "links",
        "max_neighbors": 4,
        "min_similarity": 0.1,
        "batch_size": 1024,
        "dropout": 0,
        "visible_weight": 1,
        "cold_dropout": 0,
        "sampled_users": 8192,
    },
    "arse": {
        **_TRAINING,
        "width": 6,
        "branches": "both",
        "tied": False,
        "item_bias": "learned",
        "clock": "end",
        "slices": 5,
        "slice_by": "time",
        "carry": 0.5,
        "pool_gain": 1.5,
        "social": "attention",
        "attention_width": 8,
        "attention_output": "linear",
        "graph_width": 3,
        "graph_steps": 3,
        "through_time": True,
        "batch_size": 4096,
        "loss": "softmax",
        "negatives": 1024,
        "dropout": 0,
        "taste_dropout": 0,
    },
    "carca": {
        **_TRAINING,
        "width": 8,
        "unit_items": True,
        "blocks": 2,
        "heads": 2,
        "max_history": 6,
        "order": True,
        "residual": "add",
        "cross_residual": True,
        "leaky_projections": False,
        "scorer": "cross",
        "feature_width": 5,
        "attributes": True,
        "text_words": 100,
        "context": True,
        "request_context": "last",
        "normed_keys": True,
        "dropout_on": "outputs",
        "batch_size": 4096,
        "loss": "softmax",
        "negatives": 1024,
        "dropout": 0,
    },
    "popularity": {},
    "trending": {"half_life": 90, "clock": "own"},
    "itemknn": {"neighbors": 8, "shrinkage": 2},
    "ease": {"penalty": 3},
}
# What makes each model's training random.
NOISY = {
    "trio": {"dropout": 0.3, "cold_dropout": 0.2, "batch_size": 16, "negatives": 10},
    "gate": {"dropout": 0.3, "cold_dropout": 0.2, "batch_size": 8},
    "arse": {"dropout": 0.3, "taste_dropout": 0.3, "through_time": False, "batch_size": 16, "negatives": 10},
    "carca": {"dropout": 0.3, "batch_size": 32, "negatives": 10},
}
NEURAL = [name for name, model_type in MODELS.items() if issubclass(model_type, NeuralModel)]

_OPTIONS = {
    "trio": {
        "later": {"predict": "later", "clock": "end", "ridge_users": 0, "focus": 0},
        "in no order": {"predict": "any", "clock": "end"},
    },
    "gate": {
        "tied": {"tied": True, "visible_weight": 0.5},
        "similar neighbours": {"neighbors": "similar"},
        "both neighbours": {"neighbors": "both"},
    },
    "arse": {
        "stored states": {"through_time": False},
        "stored states, no friends": {"through_time": False, "social": "off"},
        "by position": {"slice_by": "position", "carry": 1, "slices": 4},
        "tied, no bias": {"tied": True, "item_bias": "off"},
        "three slices": {"slices": 3},
        "own clock": {"clock": "own"},
    },
    "carca": {
        "no cross residual": {"cross_residual": False, "loss": "bce"},
        "no blocks": {"blocks": 0, "heads": 1},
        "leaky": {"leaky_projections": True, "context": False},
        "dot product, log loss": {"scorer": "dot", "loss": "bce"},
    },
}
_SIZES = ("width", "outer_width", "feature_width", "d_a", "max_words", "max_history", "dropout", *_TRAINING)


def _variants():
    for name, model_type in MODELS.items():
        yield name, (name, {})
        options = {**model_type.config_type.ablations, **_OPTIONS.get(name, {})}
        for preset, values in model_type.config_type.presets.items():
            options[preset] = {key: value for key, value in values.items() if key not in _SIZES}
        yield from ((f"{name}, {label}", (name, changes)) for label, changes in options.items())


VARIANTS = dict(_variants())  # each model, its ablations, its presets at a tiny size, and its other options
# Those that score by other code. Every variant is held to its equations and its effects, and these to all the rest.
_DISTINCT = ("", "paper", "later", "in no order", "no counts", "counts alone", "dot product")
DISTINCT = [label for label in VARIANTS if label.partition(", ")[2] in _DISTINCT]
NEURAL_VARIANTS = [label for label, (name, _) in VARIANTS.items() if name in NEURAL]


def untrained(variant, data, seed=0, **changes):
    name, options = VARIANTS[variant]
    config = MODELS[name].config_type.checked({**SETTINGS[name], **options, **changes})
    return new_model(MODELS[name], config, data, seed, torch.device("cpu"))


def trained(variant, data, seed=0, **changes):
    """Trained for all its epochs, with no validation."""
    model = untrained(variant, data, seed, **changes)
    list(train_epochs(model, model.optimizer(), Progress(), seed, exactly=range(1, model.epochs + 1)))
    return model


def scrambled(variant, data, **changes):
    """Weights far from their start, where biases are zero and attention is even, which would hide a slip."""
    if VARIANTS[variant][0] not in NEURAL:
        return trained(variant, data, **changes)
    model, generator = untrained(variant, data, **changes), torch.Generator().manual_seed(1)
    for weights in model.parameters():
        weights.data += 0.4 * torch.randn(weights.shape, generator=generator)
    return model.eval()


@cache
def village_scorer(variant, *, double=False):
    """Shared between tests, which must not change it."""
    model = scrambled(variant, village())
    return (model.double() if double else model).scorer(model.data.known)
