"""CARCA, with histories padded on the left to the full length and every candidate embedded in its context."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional as F

from recsys_core.data.features import encode_dates
from recsys_core.models.base.edits import NO_EDIT
from tests.models.plain.dense import Transcription, against_all, softmax_over

DATE_COLUMNS = np.array(
    ["year", *["time of year", "day of the month", "day of the week", "time of year", "time of year"] * 2]
)


class Context(NamedTuple):
    row: int  # the event whose context columns it has
    date: np.datetime64 | None


@dataclass
class Inputs:
    history: list[tuple[int, Context]]
    request: Context
    removed: frozenset


class PlainCarca(Transcription):
    """Attributes, context columns and date parts come ready encoded; their own tests are with the data's."""

    def __init__(self, model, history):
        super().__init__(model, history)
        self.attributes = torch.tensor(model.batches.attributes.toarray()).to(model.ids)
        self.columns = model.batches.columns.toarray()
        self.times = self.data.events["timestamp"].to_numpy() if self.data.has_times else [None] * len(self.columns)

    def events(self, history, user):
        span = history.span(user)
        pairs = zip(history.items[span].tolist(), history.rows[span].tolist(), strict=True)
        return [(item, Context(row, self.times[row])) for item, row in pairs]

    def inputs(self, user, edit):
        history, newest = self.events(self.history, user)[-self.config.max_history :], self.data.train.rows.max()
        request = history[-1][1] if history else Context(newest, self.times[newest])
        if edit.date is not None:
            request = request._replace(date=edit.date)
        for item in edit.add_items:
            if item not in dict(history):
                history.append((item, request))
        history = history[-self.config.max_history :]
        return Inputs(
            [event for event in history if ("history", event[0], -1) not in edit.removed], request, edit.removed
        )

    def encode_contexts(self, contexts):
        features = [self.columns[[context.row for context in contexts]]]
        if self.config.context and self.data.has_times:
            trained = self.times[self.data.train.rows]
            dates = np.array([context.date for context in contexts], dtype="datetime64[us]")
            features.append(encode_dates(dates, trained.min(), trained.max()))
        return torch.tensor(np.hstack(features)).to(self.model.ids)

    def embed(self, items, contexts, attributes=None):
        """e, for items (...) in their encoded contexts (... x feature, or broadcast to that)."""
        model, z = self.model, self.model.ids[items]
        attributes = self.attributes[items] if attributes is None else attributes
        tables = [getattr(model, name) for name in ("attribute_weights", "context_weights") if hasattr(model, name)]

        def linear(contexts):
            if not tables:
                return model.from_id(z)
            q = torch.cat([attributes, contexts.expand(*items.shape, -1)], -1) @ torch.cat(tables)
            weight = torch.cat([model.from_id.weight, model.from_features.weight], 1)
            return F.linear(torch.cat([z, q], -1), weight, model.from_id.bias)

        e = linear(contexts)
        if not self.config.unit_items:
            return e
        own = linear(torch.zeros_like(contexts)) if contexts.shape[-1] else e  # the context's part is not scaled
        return e + own * (1 / own.norm(dim=-1, keepdim=True) - 1)

    def pad(self, histories):
        """Items, contexts and which are real, each batch x position."""
        size, filler = self.config.max_history, (0, Context(0, self.times[0]))
        events = [event for history in histories for event in [filler] * (size - len(history)) + history]
        items = torch.tensor([item for item, _ in events]).view(-1, size)
        contexts = self.encode_contexts([context for _, context in events]).unflatten(0, items.shape)
        return items, contexts, torch.arange(size) >= size - torch.tensor(list(map(len, histories)))[:, None]

    def attention(self, layer, queries, at, keys, real):
        """Weights (batch x head x query x key) and V (batch x head x key x head width). Query n stands at `at[n]`."""
        config = self.config
        q, k, v = layer.query(queries), layer.key(keys), layer.value(keys)
        if config.leaky_projections:
            q, k, v = (F.leaky_relu(x, 0.2) for x in (q, k, v))
        q, k, v = (torch.stack(x.chunk(config.heads, -1), 1) for x in (q, k, v))
        logits, gap = q @ k.mT / math.sqrt(config.width / config.heads), at[:, None] - torch.arange(config.max_history)
        if config.order:
            logits = logits + layer.distance[:, gap.abs()]
        return softmax_over(logits, real[:, None, None] & (gap >= 0)), v

    def profile(self, items, contexts, real):
        """The normalised F, and each block's attention."""
        x, maps = self.embed(items, contexts), []
        for block in self.model.blocks:
            raw, x = x, block.attention_norm(x)
            read = x if self.config.normed_keys else raw
            weights, v = self.attention(block, x, torch.arange(self.config.max_history), read, real)
            attended = torch.cat((weights @ v).unbind(1), -1)
            x = block.feed_norm(x * attended if self.config.residual == "multiply" else x + attended)
            x = x + block.feed_out(F.leaky_relu(block.feed_in(x), 0.2))
            maps.append(weights)
        return self.model.norm(x), maps

    def logits(self, profile, real, targets, at):
        """Batch x target, for embedded targets that each see the positions up to their `at`."""
        if self.config.scorer == "dot":
            return (profile[:, at] * targets).sum(-1) * real[:, at]
        weights, v = self.attention(self.model.cross, targets, at, profile, real)
        s = torch.cat((weights @ v).unbind(1), -1)
        return self.model.cross.out(s * targets if self.config.cross_residual else s)[..., 0]

    def requests(self, requests):
        """The arguments of `logits` that offer each request the whole catalogue."""
        items, contexts, real = self.pad([request.history for request in requests])
        catalogue = torch.arange(self.data.n_items).expand(len(requests), -1)
        offered_in = self.encode_contexts([request.request for request in requests])
        attributes, named = self.attributes.repeat(len(requests), 1, 1), len(self.model.vocabularies["attributes"])
        for row, (kind, number, item) in ((row, piece) for row, one in enumerate(requests) for piece in one.removed):
            if kind == "attribute":  # the last is the whole text
                attributes[row, item, number : number + 1 if number < named else None] = 0
            elif kind == "date_part":
                offered_in[row, -len(DATE_COLUMNS) :][self.model.vocabularies["date parts"][number] == DATE_COLUMNS] = 0
        targets = self.embed(catalogue, offered_in[:, None], attributes)
        at = torch.full((self.data.n_items,), self.config.max_history - 1)
        return self.profile(items, contexts, real)[0], real, targets, at

    def scores(self, users):
        return self.logits(*self.requests([self.inputs(user, NO_EDIT) for user in users]))

    def parts(self, inputs):
        logits = self.logits(*self.requests([inputs]))[0]
        if self.config.scorer == "dot" or self.config.loss != "bce":
            return {"past items": logits}
        return {"past items": logits - self.model.cross.out.bias, "bias": self.model.cross.out.bias.expand_as(logits)}

    def loss(self, negative=0):
        """Every event after a user's first is a target once. The log loss sets each against item `negative`."""
        size, n_items, runs, users = self.config.max_history, self.data.n_items, [], []
        for user in range(self.data.n_users):
            events = self.events(self.data.train, user)
            while len(events) > 1:
                runs.append(events[-size - 1 :])
                users.append(user)
                events = events[:-size]
        items, contexts, real = self.pad([run[:-1] for run in runs])
        following, their_contexts, _ = self.pad([run[1:] for run in runs])
        their_contexts = contexts if self.config.request_context == "last" else their_contexts
        profile, at = self.profile(items, contexts, real)[0], torch.arange(size)
        positive = self.logits(profile, real, self.embed(following, their_contexts), at)
        open_to = torch.tensor(self.data.train.matrix[users].toarray() == 0)[:, None]
        if self.config.loss == "softmax":
            targets = self.embed(torch.arange(n_items).expand(len(runs), size, -1), their_contexts[:, :, None])
            logits = self.logits(profile, real, targets.flatten(1, 2), at.repeat_interleave(n_items))
            losses = against_all(positive, logits.unflatten(1, (size, n_items)), open_to)
        else:
            logits = self.logits(profile, real, self.embed(torch.full_like(following, negative), their_contexts), at)
            losses = -F.logsigmoid(positive) - F.logsigmoid(-logits) * open_to[..., negative]
        weights = [
            [self.weight(user, item) for item in row] for user, row in zip(users, following.tolist(), strict=True)
        ]
        return (losses * torch.tensor(weights))[real].sum() / self.config.batch_size

    def weights(self, user, item, edit=NO_EDIT):
        """By (kind, "attention" or "share"): each piece's value."""
        if self.config.scorer == "dot":
            return {}
        inputs, cross = self.inputs(user, edit), self.model.cross
        profile, real, targets, at = self.requests([inputs])
        weights, v = self.attention(cross, targets, at, profile, real)
        by_position = torch.cat((weights[0, :, item, :, None] * v[0]).unbind(0), -1)  # the terms of S
        shares = (by_position * targets[0, item] if self.config.cross_residual else by_position) @ cross.out.weight[0]
        found = {"attention": weights[0, :, item].mean(0), "share": shares}
        past = [item for item, _ in inputs.history]
        return {("history", name): dict(zip(past, row[real[0]].tolist(), strict=True)) for name, row in found.items()}
