"""Items' codes as places on a plane, by t-SNE (van der Maaten and Hinton, 2008) as openTSNE computes it."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from recsys_core.errors import HeedError

MOST_LAID_OUT = 20_000
FEWEST_CODES = 10
_NEIGHBORS = 30
_ANCHORS = 5
_CHECKED = 500
_FEW = 2000  # codes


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
