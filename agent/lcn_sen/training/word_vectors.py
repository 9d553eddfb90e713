"""The word vectors that LCN's training starts from."""

from collections.abc import Sequence

import numpy as np
from gensim.models import Word2Vec
from numpy.typing import NDArray


def word_vectors(
    corpus: Sequence[Sequence[str]], size: int, seed: int, min_count: int = 1
) -> tuple[tuple[str, ...], NDArray[np.float32]]:
    model = Word2Vec(corpus, vector_size=size, min_count=min_count, seed=seed % 2**32, workers=1)
    # Colors fill the same places in sentences, so their vectors nearly coincide until whitened.
    whitened, _, _ = np.linalg.svd(model.wv.vectors - model.wv.vectors.mean(axis=0), full_matrices=False)
    return tuple(model.wv.index_to_key), whitened / whitened.std()
