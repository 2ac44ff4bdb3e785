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
    from recsys_core.store.library import dataset_at
    from recsys_core.views.tables import write_tables

    warn(f"Wrote {', '.join(write_tables(dataset_at(run), out))} to {out}.", "")
    warn("Train on the rows whose split is train, and keep the test rows away from the model.", "")


@grouped("options", data_options)
def adopt(
    lists: Annotated[Path, Argument(metavar="LISTS", help="A table of lists, or a folder of its parts.")],
    data: Data,
    out: Annotated[Path, Option(metavar="RUN", help="A new folder for the run.")],
    options: dict[str, Any],
    name: Annotated[str | None, Option(help="What the app calls the run.")] = None,
    json: Json = False,
) -> None:
    """Judge another system's lists, as a run."""
    from recsys_core.store.library import dataset_at
    from recsys_core.store.record import read_record

    of_lists, of_data = _shared_out(options, lists, data)
    run = heed.adopt(lists, dataset_at(data, **of_data), out, name=name, **of_lists)
    record = read_record(run.path)
    metrics = run.evaluate().metrics
    counts = record.counts
    if json:
        print_json({"run": str(run.path), **counts, "ranked_by": record.message, "warnings": run.warnings})
        return
    say(f"Saved {run.path}: lists of up to {counts['longest_list']:,} items for {counts['users']:,} users.")
    say(record.message)
    say(f"On test: Recall@10 {metrics['recall@10']:.4f}, NDCG@10 {metrics['ndcg@10']:.4f}.")


def _shared_out(options: dict[str, Any], lists: Path, data: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The data options that speak of the lists, and the rest. A run's data is read already, so it needs none."""
    from recsys_core.data.options import DataOptions, file_key
    from recsys_core.data.rules import Condition
    from recsys_core.ingest.roles import spelling
    from recsys_core.ingest.sources import read_source
    from recsys_core.store.library import is_stored

    stored = is_stored(data)
    files = {file_key(path.name) for path in (lists, *lists.glob("*"))}
    own: dict[str, Any] = {}
    for name in options.keys() & {"tables", "header", "encoding"}:
        own[name] = {key: one for key, one in options[name].items() if stored or file_key(key).split(":")[0] in files}
    own["columns"] = {
        role: header
        for role, header in options.get("columns", {}).items()
        if stored or role in ("rank", "score") or role.startswith("lists.")
    }
    rest = options | {
        name: {key: one for key, one in options.get(name, {}).items() if key not in taken}
        for name, taken in own.items()
    }
    if rules := rest.pop("keep", []):
        others = DataOptions.of(**rest)
        headers = set() if stored else set(map(spelling, read_source(data, others).tables["interactions"].headers))
        rest["keep"] = [rule for rule in rules if spelling(Condition.parse(rule, "keep").column) in headers]
        own["keep"] = [rule for rule in rules if rule not in rest["keep"]]
    own["columns"] = {role.removeprefix("lists."): header for role, header in own["columns"].items()}
    own["header"] = {"" if key == lists.name else key: names for key, names in own.get("header", {}).items()}
    own["encoding"] = {"": rest.get("encoding", {}).get("")} | own.get("encoding", {})
    return own, {name: value for name, value in rest.items() if value not in ({}, [])}
