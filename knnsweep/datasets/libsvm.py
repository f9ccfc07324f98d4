"""LIBSVM files: a target, then index:value for each feature that is not zero."""

from typing import Any

import numpy as np

from knnsweep.datasets.addresses import file_name
from knnsweep.datasets.containers import matrix_rows
from knnsweep.datasets.files import open_bytes
from knnsweep.datasets.parts import Part
from knnsweep.datasets.wording import counted


def libsvm_part(
    address: str, encoding: dict[str, Any] | None = None, width: int | None = None
) -> tuple[Part, np.ndarray]:
    """The rows and their targets. `encoding` and `width` are those of the training set."""
    from sklearn.datasets import load_svmlight_file

    with open_bytes(address) as file:
        matrix, labels = load_svmlight_file(file, zero_based=True)
    # One file alone cannot show whether index 0 exists, so the training file decides for all.
    first = (encoding or {}).get("first_index", 0 if (matrix.indices == 0).any() else 1)
    stop = matrix.shape[1] if width is None else first + width
    beyond = int(np.count_nonzero((matrix.indices < first) | (matrix.indices >= stop)))
    matrix.resize((matrix.shape[0], max(stop, first)))
    part = Part(matrix_rows(matrix[:, first:]), encoding={"kind": "libsvm", "first_index": first})
    if beyond:
        part.notes.append(
            f"Left out {counted(beyond, 'value')} of {file_name(address)}, in features that the "
            "training data does not have."
        )
    is_whole = bool((np.abs(labels) < 2**53).all() and (labels == np.rint(labels)).all())
    return part, labels.astype(np.int64) if is_whole else labels
