"""Files that hold named arrays: npy, npz, HDF5, MATLAB and IDX."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np

from knnsweep.datasets.addresses import file_name, is_url
from knnsweep.datasets.files import open_bytes, reporting
from knnsweep.datasets.rows import is_sparse
from knnsweep.errors import InputError

Arrays = dict[str, Any]

ONLY_ARRAY = "data"
_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


@dataclass
class OnDisk:
    """An array in a file, read a slice at a time."""

    address: str
    shape: tuple[int, ...]
    dtype: np.dtype
    read: Callable[[Any], Any]

    def __getitem__(self, index: Any) -> np.ndarray:
        with reporting(self.address):
            return np.array(self.read(index))

    @property
    def T(self) -> "OnDisk":
        def read(rows: slice) -> np.ndarray:
            return self[..., rows].T

        return OnDisk(self.address, self.shape[::-1], self.dtype, read)


def open_arrays(address: str, format: str, stack: ExitStack) -> Arrays:
    """The arrays by name. They can be read until `stack` closes."""
    with reporting(address):
        return _OPENERS[format](address, stack)


def _hold_open(address: str, stack: ExitStack) -> Any:
    """Keep a file open, without reporting later failures, such as a full disk, as its own."""
    opening = open_bytes(address)
    file = opening.__enter__()
    stack.callback(opening.__exit__, None, None, None)
    return file


def _npy(address: str, stack: ExitStack) -> Arrays:
    if is_url(address) or not address.lower().endswith(".npy"):
        with open_bytes(address) as file:
            return {ONLY_ARRAY: np.lib.format.read_array(file, allow_pickle=False)}

    # Mapped anew for each slice, so that the pages already read do not stay in memory.
    def mapped() -> np.ndarray:
        return np.lib.format.open_memmap(address, mode="r")

    return {ONLY_ARRAY: OnDisk(address, mapped().shape, mapped().dtype, lambda it: mapped()[it])}


def _npz(address: str, stack: ExitStack) -> Arrays:
    with open_bytes(address) as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        if {"indptr", "indices", "format"} <= set(archive):
            from scipy.sparse import load_npz

            file.seek(0)
            return {ONLY_ARRAY: load_npz(file)}
        try:
            return dict(archive)
        except ValueError as error:
            if "allow_pickle" not in str(error):
                raise
            raise InputError(
                f"{file_name(address)} holds pickled Python objects, and loading those can run "
                "any code. Save its labels as text, with labels.astype(str)."
            ) from None


def _hdf5(address: str, stack: ExitStack) -> Arrays:
    import h5py

    root = stack.enter_context(h5py.File(_hold_open(address, stack), "r"))
    arrays: Arrays = {}

    def visit(name: str, node: Any) -> None:
        if not isinstance(node, h5py.Dataset) or not node.shape or name.startswith("#"):
            return
        array = OnDisk(address, node.shape, node.dtype, node.__getitem__)
        if "MATLAB_class" not in node.attrs:
            arrays[name] = array
        elif node.attrs["MATLAB_class"] == b"cell":
            cells = [root[reference] for reference in node[...].ravel()]
            if all(cell.attrs.get("MATLAB_class") == b"char" for cell in cells):
                arrays[name] = np.array([_matlab_text(cell[...]) for cell in cells])
        elif node.attrs["MATLAB_class"] == b"char":
            arrays[name] = np.array([_matlab_text(row).rstrip() for row in node[...].T])
        else:
            arrays[name] = array.T  # MATLAB stores columns first

    root.visititems(visit)
    return arrays


def _matlab_text(codes: np.ndarray) -> str:
    return codes.astype("<u2").tobytes().decode("utf-16-le")


def _mat(address: str, stack: ExitStack) -> Arrays:
    from scipy.io import loadmat, matlab

    with open_bytes(address) as file:
        if matlab.matfile_version(file)[0] == 2:
            return _hdf5(address, stack)
        return _matlab_arrays(loadmat(file, spmatrix=False), "")


def _matlab_arrays(variables: dict[str, Any], prefix: str) -> Arrays:
    arrays: Arrays = {}
    for name, value in variables.items():
        if name.startswith("__"):
            continue
        if is_sparse(value) or value.dtype.kind in "biuf":
            arrays[prefix + name] = value
        elif value.dtype.kind == "U":
            arrays[prefix + name] = np.strings.rstrip(value)
        elif value.dtype.names and value.size == 1:
            fields = {field: value[field].item() for field in value.dtype.names}
            arrays |= _matlab_arrays(fields, f"{prefix}{name}/")
        elif value.dtype == object and all(np.size(cell) == 1 for cell in value.flat):
            arrays[prefix + name] = np.array([cell.item() for cell in value.flat])
    return arrays


def _idx(address: str, stack: ExitStack) -> Arrays:
    with open_bytes(address) as file:
        _, _, code, dimensions = file.read(4)
        shape = np.frombuffer(file.read(4 * dimensions), ">u4")
        return {ONLY_ARRAY: np.frombuffer(file.read(), _IDX_TYPES[code]).reshape(shape)}


_OPENERS = {
    "npy": _npy,
    "npz": _npz,
    "hdf5": _hdf5,
    "mat": _mat,
    "idx": _idx,
}
ARRAY_FILE_FORMATS = tuple(_OPENERS)
