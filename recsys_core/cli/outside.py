"""The commands for a recommender that is trained elsewhere: its data goes out, and its lists come back."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import recsys_core as heed
from recsys_core.cli.data import data_options
from recsys_core.cli.options import Data, RunName, grouped
from recsys_core.cli.output import Json, print_json, say, warn


def export(run: RunName, out: Annotated[Path, Option(metavar="DIR", help="A new folder for the tables.")]) -> None:
    """Write a run's tables, with their split, for training elsewhere."""
    from recsys_core.exports.tables import write_tables
    from recsys_core.store.library import dataset_at

    warn(f"Wrote {', '.join(write_tables(dataset_at(run), out))} to {out}.", "")
    warn("Train on the rows whose split is train, and keep the test rows away from the model.", "")


@grouped("options", data_options)
def adopt(
    lists: Annotated[Path, Argument(metavar="LISTS", help="A table of user_id, item_id, and rank or score.")],
    data: Data,
    out: Annotated[Path, Option(metavar="RUN", help="A new folder for the run.")],
    options: dict[str, Any],
    name: Annotated[str | None, Option(help="What the app calls the run.")] = None,
    json: Json = False,
) -> None:
    """Judge another system's lists, as a run."""
    from recsys_core.data.options import DataOptions, file_key
    from recsys_core.store.library import dataset_at, is_stored
    from recsys_core.store.record import read_record

    # --encoding speaks of the lists' file too. A run's data is read already, so there a bare name is the lists' alone.
    encodings = options.pop("encoding", {})
    own = DataOptions.of(encoding=encodings).encoding_of(lists.name)
    taken = {file_key(lists.name), *[""] * is_stored(data)}
    if rest := {file: code for file, code in encodings.items() if file_key(file) not in taken}:
        options["encoding"] = rest
    run = heed.adopt(lists, dataset_at(data, **options), out, name=name, encoding=own)
    counts, metrics = read_record(run.path).counts, run.evaluate().metrics
    if json:
        print_json({"run": str(run.path), **counts, "warnings": run.warnings})
        return
    say(f"Saved {run.path}: lists of up to {counts['longest_list']:,} items for {counts['users']:,} users.")
    say(f"On test: Recall@10 {metrics['recall@10']:.4f}, NDCG@10 {metrics['ndcg@10']:.4f}.")
