"""What the items in a part of the map have in common."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy
from scipy import sparse

from recsys_core.data.dataset import Dataset
from recsys_core.data.languages import AUTO
from recsys_core.data.text import language_for, recurring_words
from recsys_core.insight.groups import labelled

_CHARACTERS_READ = 400  # of each text
_MOST_REGIONS = 20
_LABEL_WORDS = 2
_MOST_CLUSTERED = 2000
_FEW_ITEMS = 100


class Region(NamedTuple):
    label: str
    x: float
    y: float
    members: np.ndarray  # a mask over the items


class Traits:
    """The words that open each item's text, and its values in the other columns."""

    def __init__(self, data: Dataset) -> None:
        texts = [text[:_CHARACTERS_READ] for text in data.texts]
        words = pd.Series(recurring_words(texts, language_for(texts, AUTO))).explode().dropna().astype(str)
        tables = [pd.DataFrame({"trait": words, "column": ""})]
        tables += [pd.DataFrame({"trait": labelled(cells), "column": name}) for name, cells in data.attributes.items()]
        pairs = pd.concat(tables).rename_axis("item").reset_index().drop_duplicates()
        groups = pairs.groupby(["trait", "column"])
        self._names = groups.size().reset_index(name="items")
        entries = np.ones(len(pairs)), (groups.ngroup().to_numpy(), pairs["item"].to_numpy(dtype=np.int64))
        self._having = sparse.csr_array(entries, shape=(len(self._names), data.n_items))

    def shared_by(self, members: np.ndarray, most: int) -> pd.DataFrame:
        """`trait`, its `column` if it is no word, and the share of items that have it `here` and `overall`.

        They are ordered by their term in the divergence between the two, so a trait must be both common and special.
        """
        counts = self._having @ members.astype(float)
        table = self._names.assign(here=counts / max(members.sum(), 1), overall=self._names["items"] / len(members))
        table = table[(counts > 1) & (table["here"] > table["overall"])].drop(columns="items")
        return table.loc[(table["here"] * np.log(table["here"] / table["overall"])).nlargest(most).index]


def regions_of(places: np.ndarray, traits: Traits) -> list[Region]:
    """Patches of the map, by Ward's clustering, the largest first. One whose items share nothing is left out."""
    count = min(int(np.sqrt(len(places)) * 0.85), _MOST_REGIONS)
    sample = places[:: len(places) // _MOST_CLUSTERED + 1]
    clusters = scipy.cluster.hierarchy.fcluster(scipy.cluster.hierarchy.ward(sample), count, "maxclust")
    centres = pd.DataFrame(sample).groupby(clusters).mean().to_numpy()
    nearest = scipy.cluster.vq.vq(places, centres)[0]
    regions = []
    for number, (x, y) in enumerate(centres.tolist()):
        members = nearest == number
        shared = traits.shared_by(members, 3 * _LABEL_WORDS)["trait"]
        if leading := list(shared[~shared.str.casefold().duplicated()][:_LABEL_WORDS]):
            small = members.sum() < _FEW_ITEMS  # a label would hide them, so it goes above
            regions.append(Region(", ".join(leading), x, float(places[members, 1].max()) if small else y, members))
    return sorted(regions, key=lambda region: -region.members.sum())
