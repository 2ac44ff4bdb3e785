"""ARSE over the whole graph, with every friend list padded to the longest."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional as F

from recsys_core.data.dataset import Subset
from recsys_core.models.base.edits import NO_EDIT
from tests.models.plain.dense import Transcription, against_all, edited, padded, softmax_over


@dataclass
class Inputs:
    """Lists over users end with the new user."""

    user: int
    slices: list[dict[int, int]]  # past item -> its slice
    friends: list[list[int]]


class PlainArse(Transcription):
    def __init__(self, model, history):
        super().__init__(model, history)
        self.social = self.config.social != "off" and len(self.data.social) > 0
        self.dynamic, self.static = self.config.branches != "static", self.config.branches != "dynamic"
        self.friends = [[] for _ in range(self.data.n_users + 1)]
        for user, friend in self.data.social.tolist():
            self.friends[user].append(friend)
        self.trained = self.cut_into_slices()
        self.slices = [dict(trained) for trained in self.trained]
        for user, item, row in zip(history.users.tolist(), history.items.tolist(), history.rows, strict=True):
            self.slices[user].setdefault(item, self.slice_after_training(row))
        last, own = self.config.slices, self.config.clock == "own"
        self.clocks = [max(row.values(), default=last) if own else last for row in self.slices]

    def slice_after_training(self, row):
        last, events = self.config.slices, self.data.events
        if self.config.clock == "end" or self.config.slice_by != "time" or not self.data.has_times:
            return last
        earlier = events["timestamp"][events["subset"] == Subset.TRAIN] < events["timestamp"][row]
        return min(1 + math.floor(earlier.sum() * last / len(earlier)), last)

    def cut_into_slices(self):
        """Each user's training items with their slices: equal counts of everyone's events, or of their own."""
        last, slices = self.config.slices, [{} for _ in self.friends]
        events = self.data.events[self.data.events["subset"] == Subset.TRAIN]
        if self.config.slice_by == "time" and self.data.has_times:
            earlier = events["timestamp"].rank(method="min") - 1
            numbers = [1 + math.floor(count * last / len(events)) for count in earlier]
        else:
            by_user = events.groupby("user")["item"]
            numbers = np.ceil((by_user.cumcount() + 1) * last / by_user.transform("size")).astype(int)
        for user, item, number in zip(events["user"], events["item"], numbers, strict=True):
            slices[user][item] = number
        return slices

    def inputs(self, user, edit):
        slices, friends = list(self.slices), list(self.friends)
        kept = edited(slices[user], edit, "history", edit.add_items)
        slices[user] = {item: slices[user].get(item, self.clocks[user]) for item in kept}
        friends[user] = edited(friends[user], edit, "friend", edit.add_friends)
        return Inputs(user, slices, friends)

    def attend(self, name, states, friends, real):
        """User x slot: softmax of ReLU(A5 ReLU(A1 s_a + A2 s_c + A3 e_a + A4 e_c))."""
        if self.config.social == "mean":
            return real.to(states) / real.sum(1, keepdim=True).clamp(min=1)
        layers, e, sizes = getattr(self.model, name), self.model.places, [self.config.width, self.config.graph_width]
        (a1, a3), (a2, a4) = layers.follower.weight.split(sizes, 1), layers.friend.weight.split(sizes, 1)
        inner = (states @ a1.T + e @ a3.T)[:, None] + states[friends] @ a2.T + e[friends] @ a4.T
        m = F.relu(inner) @ layers.out.weight[0]
        return softmax_over(F.relu(m) if self.config.attention_output == "relu" else m, real)

    def lstm(self, x, h, c):
        cell = self.model.lstm
        i, f, g, o = (x @ cell.weight_ih.T + cell.bias_ih + h @ cell.weight_hh.T + cell.bias_hh).chunk(4, 1)
        c = torch.sigmoid(f) * c + torch.sigmoid(i) * torch.tanh(g)
        return torch.sigmoid(o) * torch.tanh(c), c

    def states(self, slices, friend_lists, detach=False):
        """h^0..h^T, and alpha^1..alpha^T. With `detach`, no gradient passes into an earlier state."""
        q, (friends, real) = self.model.dynamic_items, padded(friend_lists)
        items, taken = padded([list(row) for row in slices])
        when, _ = padded([list(row.values()) for row in slices])
        amounts = torch.tensor([[self.weight(user, item) for item in row] for user, row in enumerate(items.tolist())])
        c = heard = q.new_zeros(len(slices), self.config.width)
        h, alphas, held = [c], [], torch.Tensor.detach if detach else lambda state: state
        for t in range(1, self.config.slices + 1):
            weights = self.config.carry ** (t - when).clamp(min=0).to(q) * (taken & (when <= t)) * amounts
            x = (weights[..., None] * q[items]).sum(1) / weights.sum(1, keepdim=True).clamp(min=1e-30)
            x = self.config.pool_gain * x
            state, c = self.lstm(torch.cat([x, heard], 1) if self.social else x, held(h[-1]), held(c))
            if self.social:
                alphas.append(self.attend("dynamic_attention", held(h[-1]), friends, real))
                heard = (alphas[-1][..., None] * held(state)[friends]).sum(1)
            h.append(state)
        return h, alphas

    def tastes(self, friend_lists):
        """p, beta (user x slot) and each beta_ab p_b."""
        p = torch.cat([self.model.tastes, torch.zeros_like(self.model.tastes[:1])])
        if not self.social:
            return p, None, None
        friends, real = padded(friend_lists)
        beta = self.attend("static_attention", p, friends, real)
        return p, beta, beta[..., None] * p[friends]

    def bias(self, slices):
        return self.model.item_bias

    def logits(self, users, state, friend_lists, slices):
        """By the paper's parts, and the bias: user x item."""
        model, parts = self.model, {}
        if self.static:
            p, _, heard = self.tastes(friend_lists)
            parts["own taste"] = p[users] @ model.static_items.T
            if self.social:
                parts["friends"] = heard[users].sum(1) @ model.static_items.T
        if self.dynamic:
            parts["dynamic state"] = state @ model.dynamic_items.T
        if self.config.item_bias != "off":
            parts["item bias"] = self.bias(slices).expand(len(users), -1)
        return parts

    def parts(self, inputs):
        user, clock = inputs.user, self.clocks[inputs.user]
        state = self.states(inputs.slices, inputs.friends)[0][clock][[user]] if self.dynamic else None
        return {name: part[0] for name, part in self.logits([user], state, inputs.friends, clock).items()}

    def scores(self, users):
        clocks = torch.tensor(self.clocks)[users]
        state = torch.stack(self.states(self.slices, self.friends)[0])[clocks, users] if self.dynamic else None
        return sum(self.logits(users, state, self.friends, clocks).values())

    def loss(self):
        """Each event in slice t + 1 is scored from h^t."""
        events = [(user, item, t) for user, row in enumerate(self.trained) for item, t in row.items()]
        users, items, slices = torch.tensor(events).T
        state = None
        if self.dynamic:
            h, _ = self.states(self.trained, self.friends, detach=not self.config.through_time)
            state = torch.stack(h)[slices - 1, users]
        logits = sum(self.logits(users, state, self.friends, slices).values())
        open_to = torch.tensor(self.data.train.matrix.toarray() == 0)[users]
        weights = torch.tensor([self.weight(user, item) for user, item, _ in events])
        positive = logits[torch.arange(len(items)), items]
        if self.config.loss == "softmax":
            return (weights * against_all(positive, logits, open_to)).mean()
        return -(weights * (F.logsigmoid(positive) + (F.logsigmoid(-logits) * open_to).mean(1))).mean()

    def alphas(self, user, edit=NO_EDIT):
        """Slice x friend."""
        inputs = self.inputs(user, edit)
        return torch.stack(self.states(inputs.slices, inputs.friends)[1])[
            : self.clocks[user], user, : len(inputs.friends[user])
        ]

    def weights(self, user, item, edit=NO_EDIT):
        """By (kind, "attention" or "share"): each piece's value."""
        inputs, found = self.inputs(user, edit), {}
        if self.social and self.static:
            _, beta, heard = self.tastes(inputs.friends)
            found = {"attention": beta[user], "share": heard[user] @ self.model.static_items[item]}
        elif self.social:
            found = {"attention": self.alphas(user, edit)[-1]}
        if self.config.social == "mean":
            found.pop("attention", None)
        friends = inputs.friends[user]
        return {("friend", name): dict(zip(friends, row.tolist(), strict=False)) for name, row in found.items()}
