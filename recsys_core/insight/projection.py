"""The map of the catalogue: items' codes as places on a plane, and what the items of a region have in common.

The places are by t-SNE (van der Maaten and Hinton, 2008), as openTSNE computes it.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy
import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional as F

from recsys_core.data.dataset import Dataset
from recsys_core.data.languages import AUTO
from recsys_core.data.text import language_for, recurring_words
from recsys_core.errors import HeedError
from recsys_core.insight.segments import labelled

MOST_LAID_OUT = 20_000
FEWEST_CODES = 10
_NEIGHBORS = 30
_ANCHORS = 5
_CHECKED = 500
_FEW = 2000  # codes
_CHARACTERS_READ = 400  # of each text
_MOST_REGIONS = 20
_LABEL_WORDS = 2
_MOST_CLUSTERED = 2000
_FEW_ITEMS = 100


def project(codes: Tensor, popularity: np.ndarray) -> np.ndarray:
    """Item x 2, from 0 to 100. The most popular codes are laid out, and any others go among their nearest of those."""
    distinct, inverse = F.normalize(codes.float().cpu()).unique(dim=0, return_inverse=True)
    if len(distinct) < FEWEST_CODES:
        raise HeedError(f"A map needs {FEWEST_CODES} items whose codes differ, and this run has {len(distinct)}.")
    order = np.argsort(-np.bincount(inverse.numpy(), popularity), kind="stable")
    first, rest = order[:MOST_LAID_OUT], order[MOST_LAID_OUT:]
    places = np.empty((len(distinct), 2))
    places[first] = _tsne(distinct[first])
    if len(rest):
        places[rest] = np.median(places[first][_nearest(distinct[rest], distinct[first], _ANCHORS)], axis=1)
    places -= places.min(0)
    return (100 * places / places.max())[inverse.numpy()].astype(np.float32)


def neighbors_kept(codes: Tensor, places: np.ndarray) -> float:
    """The share of an item's ten nearest by code that are among its ten nearest on the map, for a sample of items."""
    unit = F.normalize(codes.float().cpu())
    plane = torch.from_numpy(places).double()
    sample = np.random.default_rng(0).permutation(len(unit))[:_CHECKED]
    count = min(11, len(unit))
    by_code = _nearest(unit[sample], unit, count)
    by_place = torch.cdist(plane[sample], plane).topk(count, largest=False).indices.numpy()
    return float(np.mean([np.isin(near[1:], drawn) for near, drawn in zip(by_code, by_place, strict=True)]))


def _nearest(codes: Tensor, among: Tensor, count: int) -> np.ndarray:
    return torch.cat([(block @ among.T).topk(count).indices for block in codes.split(1024)]).numpy()


def _tsne(codes: Tensor) -> np.ndarray:
    try:
        from openTSNE import TSNE, affinity, initialization, nearest_neighbors  # it takes over a second
    except ImportError:
        raise HeedError("The map needs openTSNE.", "Install a C++ compiler, and then `pip install opentsne`.") from None
    near = _nearest(codes, codes, min(_NEIGHBORS, len(codes) // 2) + 1)[:, 1:].copy()
    distances = np.column_stack([(codes - codes[column]).norm(dim=1).double() for column in near.T])
    index = nearest_neighbors.PrecomputedNeighbors(near, distances)
    graph = affinity.PerplexityBasedNN(knn_index=index, perplexity=near.shape[1] / 3)
    # For few codes, a tree is quicker than the Fourier transform, and a lighter tail leaves room to click each point.
    method = {"negative_gradient_method": "bh", "dof": 3} if len(codes) < _FEW else {"negative_gradient_method": "fft"}
    layout = TSNE(early_exaggeration_iter=125, n_iter=275, random_state=0, **method)
    return np.asarray(layout.fit(affinities=graph, initialization=initialization.pca(codes.numpy(), random_state=0)))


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
