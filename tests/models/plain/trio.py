"""Trio, one piece at a time, with counts from dense tables and EASE's own formula."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from recsys_core.data.features import encode_features
from recsys_core.models.base.edits import NO_EDIT, Edit
from tests.models.plain.dense import Transcription, against_all, edited, words_of


@dataclass
class Event:
    item: int
    weight: float
    seconds: int
    moment: int  # how many events came strictly before it


@dataclass
class Inputs:
    past: list[Event]  # removed pieces are still here, since the others keep their ages
    friends: list[int]
    now: int
    edit: Edit


def shortened(code):
    return code / (code @ code + 0.3).sqrt()


def counted(config, data, users):
    """From these users' events: features as candidate x past item x feature, which pairs are kept, and popularity."""
    n, x = data.n_items, data.train.weighted.toarray()[users].astype(float)
    lengths, after, links = (x > 0).sum(1).clip(1), np.zeros((n, n)), np.zeros((n, n))
    for items in map(data.train.of, users if config.predict != "any" else []):
        for later, earlier in zip(*np.tril_indices(len(items), -1), strict=True):
            after[items[later], items[earlier]] += (later - earlier <= 8) / (later - earlier)
    for first, second in data.links:
        links[first, second] = links[second, first] = 1
    shared, ridge = x.T @ (x / lengths[:, None] ** 0.5), np.zeros((n, n))
    if config.ridge_users:
        scaled = x / lengths[:, None] ** 0.25
        inverse = np.linalg.inv(scaled.T @ scaled + config.ridge_penalty * np.eye(n))
        ridge = -inverse / inverse.diagonal()[:, None]
    merit = ((shared + 0.3 * (after + after.T)) / x.sum(0).clip(1) ** 0.5 + 10 * links) * (1 - np.eye(n))
    features = [np.arcsinh(100 * ridge), np.arcsinh(1000 * ridge) / 2, np.log(shared + 0.01) / 2]
    features += [2 * np.log1p(after), 2 * np.log1p(after.T), links, np.log1p(links @ links)]
    return np.stack(features, -1), merit, np.log1p(x.sum(0))


class PlainTrio(Transcription):
    """It reads the counts that the model holds. `counted` is held against those in a test of its own."""

    def __init__(self, model, history):
        super().__init__(model, history)
        self.numbers = {word: number for number, word in enumerate(model.vocabularies["words"])}
        self.ordered, self.counts = self.config.predict != "any", model.counts
        seconds = np.zeros(len(history.rows), dtype=int)
        if self.ordered and self.data.has_times:
            seconds = self.data.events["timestamp"].to_numpy()[history.rows].astype("datetime64[s]").astype(int)
        self.times, self.span = sorted(seconds.tolist()), len(self.data.train.items)
        self.events = [[] for _ in range(self.data.n_users + 1)]
        for user, item, time in zip(history.users.tolist(), history.items.tolist(), seconds.tolist(), strict=True):
            self.events[user].append(Event(item, self.weight(user, item), time, self.times.index(time)))
        self.social = self.config.friends and len(self.data.social) > 0
        self.friends = [[b for a, b in self.data.social.tolist() if a == user] for user in range(len(self.events))]
        ends = [self.times[(period * len(self.times) - 1) // 64] for period in range(1, 65)]
        self.period_ends = [sum(time <= end for time in self.times) for end in ends]

    def tensor(self, values):
        return torch.tensor(values, dtype=self.model.gain.dtype)

    def inputs(self, user, edit):
        past, now = self.events[user][-self.config.max_history :], len(self.times)
        if past and self.config.clock == "own":
            now = past[-1].moment + 1
        if edit.date is not None:
            now = sum(time <= edit.date.astype("datetime64[s]").astype(int) for time in self.times)
        fresh = [item for item in edited(edit.add_items, edit, "history") if item not in [event.item for event in past]]
        past = past + [Event(item, 1, past[-1].seconds if past else 0, now) for item in fresh]
        friends = (
            list(dict.fromkeys([*self.friends[user], *edited(edit.add_friends, edit, "friend")])) if self.social else []
        )
        return Inputs(past[-self.config.max_history :], friends, now, edit)

    @cached_property
    def attributes(self):
        trained = np.flatnonzero(self.data.train.popularity)
        return encode_features(self.data.attributes, self.model.vocabularies["attributes"], trained).toarray()

    def word_weights(self, item, edit):
        text = dict(edit.texts).get(item, self.data.texts[item])
        read = [self.numbers[word] for word in words_of(text) if word in self.numbers][: self.config.max_words]
        words = [word for word in read if ("word", word, item) not in edit.removed]
        if not words or self.config.pooling == "mean":
            return words, self.tensor([1 / len(words) for _ in words])
        return words, (self.model.word_sharpness * self.model.words[words].norm(dim=1)).softmax(0)

    def code(self, item, edit=NO_EDIT):
        model, known = self.model, float(self.data.train.popularity[item] > 0)
        if not self.config.likeness:
            return self.tensor([0.0])
        if not (self.numbers or self.attributes.shape[1]):
            return model.ids[item] * known
        words, weights = self.word_weights(item, edit)
        content = weights / model.words[words].norm(dim=1) @ model.words[words] if words else 0 * model.ids[item]
        for feature, value in enumerate(self.attributes[item].tolist()):
            content = content + value * model.attributes[feature] * (("attribute", feature, item) not in edit.removed)
        gate = torch.sigmoid(model.gate(torch.cat([model.ids[item], content]))) * known
        return gate * model.ids[item] + (1 - gate) * content

    def sharpness(self, item):
        new = self.data.train.popularity[item] == 0
        return 5 * (self.model.sharpness + new * getattr(self.model, "new_sharpness", 0)).exp()

    def codes(self, edit):
        """As past items, and as candidates."""
        found = vars(self).setdefault("codes_by_edit", {})
        own = Edit(frozenset(piece for piece in edit.removed if piece.of >= 0), texts=edit.texts)
        if own not in found:
            z = [self.code(item, own) for item in range(self.data.n_items)]
            turned = [
                shortened(one + one @ self.model.turn) * self.sharpness(item)
                for item, one in enumerate(z)
                if len(one) > 1
            ]
            found[own] = torch.stack([*map(shortened, z)]), torch.stack(turned or z)
        return found[own]

    def past_terms(self, inputs, place):
        """Over the catalogue: the learned term and the counted one."""
        model, event, (codes, queries) = self.model, inputs.past[place], self.codes(inputs.edit)
        steps, days = len(inputs.past) - place if self.ordered else 1, (inputs.past[-1].seconds - event.seconds) / 86400
        age = self.tensor([math.log(steps), math.log(len(inputs.past)) - 2.5, math.log(days + 0.001) / 4])
        logits = 2 * model.age(age) + (3 * model.age_power * age[0] if self.ordered else 0)
        alike = (queries @ codes[event.item] + logits[0] - 5).exp()
        by_counts = torch.zeros_like(alike)
        if self.config.counts:
            items, slots = (self.counts.neighbors == event.item).nonzero().T
            popularity = self.counts.popularity[torch.stack([0 * items + event.item, items], 1)]
            features = torch.cat([self.counts.pairs[items, slots].to(alike), (popularity - 3) / 1.5], 1)
            by_counts[items] = (2 * model.pair_logit(features)[:, 0] + logits[1] - 8).exp()
        heard = [
            item != event.item and ("neighbor", event.item, item) not in inputs.edit.removed
            for item in range(len(alike))
        ]
        return [event.weight * self.tensor(heard) * terms for terms in (alike, by_counts)]

    def friend_terms(self, inputs, friend):
        model, queries = self.model, self.codes(inputs.edit)[1]
        before = [event for event in self.events[friend] if event.moment < inputs.now]
        took = torch.zeros_like(queries[:, 0])
        if not before:
            return took, took
        own = {event.item: event.moment for event in inputs.past}
        delays = [(own[event.item] - event.moment) / self.span for event in before[-50:] if event.item in own]
        facts = [sum(one > 0 for one in delays), sum(one <= 0 for one in delays)]
        facts += [sum(math.exp(-10 * one) for one in delays if one > 0), len(before)]
        facts += [sum(friend in others for others in self.friends), len(inputs.friends), len(inputs.past)]
        trust = 2 * model.trust(self.tensor(facts).log1p() - 1)[0]
        code = shortened(self.codes(NO_EDIT)[0][[event.item for event in before[-8:]]].mean(0).detach())
        for steps, event in enumerate(reversed(before[-50:]), 1):
            age = [1, math.log(steps) * self.ordered, math.log(0.02 + (inputs.now - event.moment) / self.span) + 2]
            took[event.item] = event.weight * (trust + 3 * self.tensor(age) @ model.took_fade - 8).exp()
        return (queries @ code + trust - 5).exp(), took

    def terms(self, inputs):
        """By piece that is not removed: t over the catalogue."""
        found = {("history", one.item, -1): self.past_terms(inputs, at) for at, one in enumerate(inputs.past)}
        found |= {("friend", friend, -1): self.friend_terms(inputs, friend) for friend in inputs.friends}
        return {piece: sum(terms) for piece, terms in found.items() if piece not in inputs.edit.removed}

    def trends(self, now):
        """Fade x item: the log of 1 plus the events of the periods that have ended, each faded by those after it."""
        ended = [end for end in self.period_ends if end <= now]
        counts = np.zeros((3, self.data.n_items))
        for event in (event for events in self.events for event in events if ended and event.moment < ended[-1]):
            own_end = next(end for end in ended if end > event.moment)
            counts[:, event.item] += event.weight * np.array([1, 0.93, 0.7]) ** ((ended[-1] - own_end) * 64 / self.span)
        return self.tensor(np.log1p(counts))

    def parts(self, inputs):
        model, popularity = self.model, self.counts.popularity[:-1]
        total, weights = sum(self.terms(inputs).values(), 0 * popularity), 3 * model.popularity_weights
        parts = {
            "attended evidence": 3 * model.gain.exp() * torch.log(1 + total),
            "popularity": weights[0] * popularity,
        }
        if self.config.trending and self.ordered and self.data.has_times:
            trends = self.trends(inputs.now)
            parts |= {
                "popularity": parts["popularity"] + weights[1] * trends[0],
                "recent popularity": weights[2:] @ trends[1:],
            }
        if (new := self.data.train.popularity == 0).any():
            parts["newness"] = self.tensor(new) * (3 * model.new_bias + self.config.new_lift)
        return parts

    def scores(self, users):
        return torch.stack([sum(self.parts(self.inputs(user, NO_EDIT)).values()) for user in users])

    def weights(self, user, item, edit=NO_EDIT):
        inputs = self.inputs(user, edit)
        terms = {piece: row[item].item() for piece, row in self.terms(inputs).items()}
        total, part, found = sum(terms.values()) or 1, self.parts(inputs)["attended evidence"][item].item(), {}
        for kind in ("history", "friend") if self.social else ("history",):
            found[kind, "attention"] = {piece[1]: term / total for piece, term in terms.items() if piece[0] == kind}
            found[kind, "share"] = {one: part * weight for one, weight in found[kind, "attention"].items()}
        if self.numbers and self.config.pooling == "attention":
            words, weights = self.word_weights(item, edit)
            found["word", "attention"] = {word: weights[torch.tensor(words) == word].sum().item() for word in words}
        return found

    def requests(self, events):
        """Of one user: (the past, the moment, the targets with their weights)."""
        if self.config.predict == "next":
            for cut in range(1, len(events)):
                yield events[:cut], events[cut - 1].moment + 1, list(zip(events[cut:], (1, 0.5), strict=False))
        elif self.config.predict == "any":  # unshuffled, the last quarter is held
            held = math.ceil(len(events) / 4)
            if len(events) > 1:
                yield events[:-held], len(self.times), [(event, held**-0.5) for event in events[-held:]]
        else:
            periods = [sum(end <= event.moment for end in self.period_ends) for event in events]
            cuts = [cut for cut in range(1, len(events)) if periods[cut] // 2 != periods[cut - 1] // 2]
            cuts = cuts or [len(events) // 2] * (len(events) > 1)
            for cut, end in zip(cuts, [*cuts[1:], len(events)], strict=False):
                now = [0, *self.period_ends][periods[cut]]
                yield events[:cut], now, [(event, (end - cut) ** -0.5) for event in events[cut:end]]

    def loss(self):
        """The sum over the folds of each one's mean."""
        total, batches, focus = 0, self.model.batches, self.config.focus
        for fold, counts in enumerate(batches.counts):
            self.counts, losses, weights = counts, [], []
            for user in np.flatnonzero(batches.fold_of == fold):
                for past, now, targets in self.requests(self.events[user]):
                    inputs = Inputs(past[-self.config.max_history :], self.friends[user] * self.social, now, NO_EDIT)
                    logits = sum(self.parts(inputs).values())
                    taken = [event.item for event in past] + [event.item for event, _ in targets]
                    open_to = torch.tensor([item not in taken for item in range(len(logits))])
                    open_to &= torch.tensor(self.data.train.popularity > 0)
                    losses += [against_all(logits[event.item], logits, open_to) for event, _ in targets]
                    weights += [event.weight * weight for event, weight in targets]
            losses = torch.stack(losses)
            losses = (1 - (-losses).exp() ** focus) / focus if focus else losses
            total = total + losses @ self.tensor(weights) / sum(weights)
        return total
