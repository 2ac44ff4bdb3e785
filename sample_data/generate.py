"""Simulate the book club and the shop, and record why each item was taken: `python -m sample_data.generate`."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from sample_data.shop import generate_shop

FOLDER = Path(__file__).parent

THEMES = {
    "sea": ("sea", "ship", "voyage", "captain", "crew", "island"),
    "detective": ("detective", "murder", "mystery", "crime", "clues"),
    "ghost": ("ghost", "haunted", "horror", "curse", "supernatural"),
    "courtship": ("courtship", "suitor", "proposal", "marriage", "love"),
    "war": ("war", "soldier", "battle", "army", "regiment"),
    "frontier": ("frontier", "wilderness", "prairie", "settlers", "trail"),
    "science": ("scientist", "experiment", "invention", "planet", "future"),
    "magic": ("magic", "fairy", "enchanted", "witch", "spell"),
    "childhood": ("childhood", "children", "orphan", "school", "mischief"),
    "money": ("money", "fortune", "debt", "inheritance", "bank"),
    "crown": ("king", "queen", "throne", "sword", "duel", "conspiracy"),
    "village": ("village", "parish", "gossip", "neighbours", "farm"),
    "expedition": ("expedition", "explorer", "jungle", "desert", "treasure"),
    "labour": ("workers", "factory", "strike", "poverty", "slum"),
}
IN_SEASON = {2: "courtship", 4: "village", 7: "sea", 8: "expedition", 10: "ghost", 11: "war", 12: "magic"}
SEASON_BOOST = 4

# Odds among the causes that are possible at an event. A reader can run out of an author or a theme,
# so these differ from the shares that result.
CAUSE_ODDS = {"theme": 0.305, "friend": 0.275, "author": 0.33, "chance": 0.09}
READERS = 600
INFLUENCERS = 75
FRIENDLESS = 12
MAX_FRIENDS = 12
COLD_BOOKS = 4
START, END = pd.Timestamp("2023-01-01"), pd.Timestamp("2026-01-01")


@dataclass
class Reader:
    themes: list[str]
    influencer: str = ""
    friends: list[str] = field(default_factory=list)
    history: list[str] = field(default_factory=list)


class Shelf:
    """The books that can be read, indexed in the ways that a reader chooses among them."""

    def __init__(self, items: pd.DataFrame, rng: np.random.Generator) -> None:
        self.words = {book.item_id: set(re.findall(r"\w+", book.text.lower())) for book in items.itertuples()}
        self.by_theme = {theme: [book for book in self.words if self.theme_words(book, [theme])] for theme in THEMES}
        self.popularity = dict(zip(items.item_id, rng.lognormal(0, 0.7, len(items)), strict=True))
        self.later_by_author: dict[str, list[str]] = {}
        for _, books in items.sort_values(["year", "item_id"]).groupby("author").item_id:
            self.later_by_author |= {book: books.tolist()[n + 1 :] for n, book in enumerate(books)}

    def theme_words(self, book: str, themes: list[str]) -> list[str]:
        return [word for theme in themes for word in THEMES[theme] if word in self.words[book]]


def draw(weights: dict[str, float], rng: np.random.Generator) -> str:
    odds = np.array(list(weights.values()))
    return list(weights)[rng.choice(len(odds), p=odds / odds.sum())]


def make_readers(rng: np.random.Generator) -> dict[str, Reader]:
    """Give readers their tastes, an influencer each, and other friends who have no bearing on them."""
    readers = {
        f"reader-{n:03}": Reader(sorted(rng.choice(list(THEMES), rng.integers(1, 3), replace=False).tolist()))
        for n in range(1, READERS + 1)
    }
    social = rng.permutation(list(readers)).tolist()[FRIENDLESS:]
    influencers, others = social[:INFLUENCERS], social[INFLUENCERS:]

    # Nobody follows a second influencer, so which friend matters can be learnt from who the friend is.
    for user in social:
        reader = readers[user]
        unlike = [other for other in influencers if set(readers[other].themes).isdisjoint(reader.themes)]
        reader.influencer = str(rng.choice(unlike))
        reader.friends.append(reader.influencer)

    wanted = {user: min(3 + rng.geometric(0.5), MAX_FRIENDS) for user in social}

    def has_room(user: str) -> bool:
        return len(readers[user].friends) < wanted[user]

    for user in social:
        friends = readers[user].friends
        fans = [other for other in others if readers[other].influencer == user]
        for other in fans + sorted(rng.permutation(others).tolist(), key=has_room, reverse=True):
            if has_room(user) and other != user and other not in friends:
                friends.append(other)
                theirs = readers[other].friends
                if user in others and user not in theirs and has_room(other) and rng.random() < 0.9:
                    theirs.append(user)
    return readers


def choose(
    reader: Reader, influencer_history: list[str], month: int, shelf: Shelf, rng: np.random.Generator
) -> tuple[str, str, str]:
    """Return a reader's next book, its cause, and the source of that cause."""
    unread = {book: weight for book, weight in shelf.popularity.items() if book not in reader.history}
    liked = {book: unread[book] for theme in reader.themes for book in shelf.by_theme[theme] if book in unread}
    to_copy = [book for book in influencer_history if book in unread]
    sequels = [
        (earlier, later[0])
        for earlier in reader.history[-3:]
        if (later := [book for book in shelf.later_by_author[earlier] if book in unread])
    ]
    possible = {"theme": liked, "friend": to_copy, "author": sequels, "chance": unread}
    cause = draw({cause: odds for cause, odds in CAUSE_ODDS.items() if possible[cause]}, rng)

    if cause == "theme":
        book = draw(liked, rng)
        return book, cause, "|".join(shelf.theme_words(book, reader.themes))
    if cause == "friend":
        # Each step back in the influencer's history is less likely to be copied.
        book = draw({book: 0.7**age for age, book in enumerate(reversed(to_copy))}, rng)
        return book, cause, reader.influencer
    if cause == "author":
        book = sequels[rng.integers(len(sequels))][1]
        # Two recent books by one author can lead to the same next one; the later gets the credit.
        return book, cause, [earlier for earlier, later in sequels if later == book][-1]
    seasonal = shelf.by_theme.get(IN_SEASON.get(month, ""), [])
    weights = {book: weight * (SEASON_BOOST if book in seasonal else 1) for book, weight in unread.items()}
    return draw(weights, rng), cause, ""


def simulate(readers: dict[str, Reader], shelf: Shelf, rng: np.random.Generator) -> pd.DataFrame:
    """Play all events in time order, so that nobody copies a book that is yet to be read."""
    turns = rng.permutation(np.repeat(list(readers), rng.integers(20, 46, len(readers)))).tolist()
    seconds = np.sort(rng.choice(int((END - START).total_seconds()), len(turns), replace=False))
    rows = []
    for user, time in zip(turns, START + pd.to_timedelta(seconds, unit="s"), strict=True):
        reader = readers[user]
        influencer_history = readers[reader.influencer].history if reader.influencer else []
        book, cause, source = choose(reader, influencer_history, time.month, shelf, rng)
        reader.history.append(book)
        rows.append((user, book, time.isoformat(), cause, source))
    events = pd.DataFrame(rows, columns=["user_id", "item_id", "timestamp", "cause", "source"])
    from_end = events.groupby("user_id").cumcount(ascending=False)
    events["split"] = np.select([from_end < 3, from_end < 5], ["test", "valid"], "train")
    return events.sort_values(["user_id", "timestamp"], ignore_index=True)


def generate(seed: int = 0) -> dict[str, pd.DataFrame]:
    """Return every table, keyed by its path under `sample_data/`."""
    rng = np.random.default_rng(seed)
    items = pd.read_csv(FOLDER / "books.csv").rename(columns={"blurb": "text"})
    items["item_id"] = [f"book-{n + 1:03}" for n in range(len(items))]
    shelf = Shelf(items.drop(rng.choice(len(items), COLD_BOOKS, replace=False)), rng)
    readers = make_readers(rng)
    events = simulate(readers, shelf, rng)
    return {
        "book_club/interactions.csv": events[["user_id", "item_id", "timestamp", "split"]],
        "book_club/items.csv": items[["item_id", "title", "text", "author", "year", "genres"]],
        "book_club/social.csv": pd.DataFrame(
            [(user, friend) for user, reader in readers.items() for friend in sorted(reader.friends)],
            columns=["user_id", "friend_id"],
        ),
        "truth/causes.csv": events[["user_id", "item_id", "cause", "source"]],
        "truth/readers.csv": pd.DataFrame(
            [(user, "|".join(reader.themes), reader.influencer) for user, reader in readers.items()],
            columns=["user_id", "themes", "influencer"],
        ),
        "truth/themes.csv": pd.DataFrame(
            [(theme, "|".join(words)) for theme, words in THEMES.items()], columns=["theme", "words"]
        ),
    }


def main() -> None:
    for name, table in (generate() | generate_shop()).items():
        path = FOLDER / name
        path.parent.mkdir(exist_ok=True)
        table.to_csv(path, index=False, lineterminator="\n")
        print(f"{name}: {len(table):,} rows")


if __name__ == "__main__":
    main()
