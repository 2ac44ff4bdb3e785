"""How long an explanation takes on real runs, warm: `python -m benchmarks.latency`."""

from typing import Any

import numpy as np

from benchmarks.real import AUDITED, print_header, print_row, timed, trained, wanted
from recsys_core.explain import lists, receipts
from recsys_core.explain.audit import sample_pairs
from recsys_core.explain.counterfactuals import counterfactual
from recsys_core.explain.effects import measure, pieces_behind
from recsys_core.explain.reasons import reasons_for
from recsys_core.models.base.contract import Scorer
from recsys_core.models.base.edits import NO_EDIT

PAIRS, K = 60, 10


def listed(scorer: Scorer[Any], user: int) -> None:
    reasons_for(scorer, measure(scorer, user, lists.top_items(scorer, user, K).tolist()))


def what_if(scorer: Scorer[Any], user: int, item: int, piece: Any) -> None:
    """What a click costs: the list ranked again, with a new reason for each item."""
    edit = NO_EDIT.without([piece])
    listed = lists.movers(scorer, user, K, edit)["item_id"][:K]
    reasons_for(scorer, measure(scorer, user, [scorer.data.item_number(one) for one in listed], edit), edit)


def main() -> None:
    print_header(
        "Model", "Data", "A list with its reasons", "Receipt", "What-if", "Counterfactual", "Found", "Median pieces"
    )
    for model, data in AUDITED:
        if not wanted(model, data):
            continue
        run, rng = trained(model, data), np.random.default_rng(0)
        scorer, seconds, sizes = run.today, [], []
        pairs = sample_pairs(scorer, PAIRS + 1, rng)
        receipts.explain(scorer, *pairs.pop())  # warm
        for user, item in pairs:
            listing = timed(listed, scorer, user)[0]
            pieces = pieces_behind(scorer, user, item, NO_EDIT)
            searched, found = timed(counterfactual, scorer, user, item, K)
            clicked = timed(what_if, scorer, user, item, pieces[rng.integers(len(pieces))])[0]
            seconds.append([listing, timed(receipts.explain, scorer, user, item)[0], clicked, searched])
            sizes += [len(found.evidence)] * found.found
        spans = [f"{median:.3f} / {high:.3f}" for median, high in np.percentile(seconds, [50, 95], axis=0).T]
        print_row([run.model_type.title, data, *spans, f"{len(sizes)} of {len(pairs)}", f"{np.median(sizes):g}"])
    print("\nSeconds, as median / 95th percentile.")


if __name__ == "__main__":
    main()
