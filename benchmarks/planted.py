"""How often an explanation names the cause that the book club planted: `python -m benchmarks.planted`.

Each sample run explains the test events whose cause is of its own kind. An event counts where the cause is among
the evidence, beside at least one piece that is not a cause.
"""

import numpy as np
import pandas as pd

import recsys_core as heed
from benchmarks.real import print_header, print_row
from recsys_core.models.registry import MODELS
from recsys_core.paths import SAMPLE_TABLES

KINDS = {"theme": "word", "friend": "friend", "author": "history"}  # by cause: the evidence that holds it
CAUSES = [*(("trio", cause) for cause in KINDS), ("gate", "theme"), ("arse", "friend"), ("carca", "author")]
ORDERS = ("attention", "effect")


def first_is(planted: np.ndarray, values: np.ndarray) -> float:
    """A tie is settled by lot, so weights that are all 0 do no better than chance."""
    return np.nan if np.isnan(values).all() else float(planted[values == np.nanmax(values)].mean())


def outcomes(run: heed.Run, events: pd.DataFrame, kind: str) -> np.ndarray:
    """Event x (first by each of `ORDERS`, chance, seen)."""
    rows = []
    for event in events.itertuples():
        evidence = run.explain(event.user_id, event.item_id).evidence
        evidence = evidence[evidence["kind"] == kind]
        planted = evidence["id"].isin(event.source.split("|")).to_numpy()
        if planted.any() and not planted.all():
            firsts = (first_is(planted, evidence[by].to_numpy(dtype=float)) for by in ORDERS)
            rows.append([*firsts, planted.mean(), event.seen])
    return np.array(rows, dtype=float)


def main() -> None:
    events = pd.read_csv(SAMPLE_TABLES / "interactions.csv").merge(
        pd.read_csv(SAMPLE_TABLES.parent / "truth/causes.csv")
    )
    print_header("Model", "Planted cause", "Events", "By attention", "By effect", "Chance")
    trained = events.loc[events["split"] == "train", ["user_id", "item_id"]]
    events["seen"] = pd.MultiIndex.from_frame(events[["source", "item_id"]]).isin(pd.MultiIndex.from_frame(trained))
    for model, cause in CAUSES:
        kind = KINDS[cause]
        found = outcomes(
            heed.load_run(f"sample-{model}", as_judged=True), events.query("split == 'test' and cause == @cause"), kind
        )
        groups = {cause: found}
        if kind == "friend":  # the friend's own reading of the book may be held out too
            groups[f"{cause}, whose reading is in train"] = found[found[:, -1] == 1]
        for label, rows in groups.items():
            shares = ("" if np.isnan(share) else f"{share:.0%}" for share in rows.mean(0)[:-1])
            print_row([MODELS[model].title, label, len(rows), *shares])
    themes = pd.read_csv(SAMPLE_TABLES.parent / "truth/themes.csv")["words"].str.split("|").explode()
    for model in (model for model, cause in CAUSES if cause == "theme"):
        planted = heed.load_run(f"sample-{model}").words_overall()["word"].isin(themes)
        found_among = f"{planted.head(20).mean():.0%} of the 20 that help most, and {planted.mean():.0%} of all"
        print(f"\n{MODELS[model].title}: theme words are {found_among}.")


if __name__ == "__main__":
    main()
