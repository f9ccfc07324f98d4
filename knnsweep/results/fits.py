"""The long fits of an unfinished sweep, kept so that resuming does not repeat them."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from knnsweep.errors import FitError
from knnsweep.method.spaces import Fitted, Space
from knnsweep.method.steps.pca import Projection
from knnsweep.method.steps.scaling import Filling, Scaling
from knnsweep.method.steps.selection import Selection
from knnsweep.results.archive import Damaged, pack, section, unpack
from knnsweep.results.folder import OWN, Folder
from knnsweep.results.identity import digest
from knnsweep.version import __version__

FITS = f"{OWN}/fits"
MOST_FITS = 200
# These hold nothing but arrays.
_KINDS: dict[str, Any] = {kind.__name__: kind for kind in (Filling, Scaling, Projection, Selection)}


class SavedFits:
    """Only a cache: a fit that is absent, damaged or from another version is made again."""

    def __init__(self, folder: Folder, identity: str) -> None:
        self._folder, self._identity = folder, identity

    def load(self, spaces: Iterable[Space]) -> dict[Space, Fitted]:
        found = {}
        for space in spaces:
            if content := self._folder.read(self._key(space)):
                with suppress(Damaged):
                    header, arrays = unpack(content)
                    kinds = enumerate(_KINDS[name] for name in header["kinds"])
                    transforms = tuple(kind(**section(arrays, str(at))) for at, kind in kinds)
                    found[space] = Fitted(transforms, space.widths)
        return found

    def save(self, space: Space, fitted: Fitted | FitError) -> None:
        if isinstance(fitted, FitError):
            return
        kinds = [type(transform).__name__ for transform in fitted.transforms]
        if set(kinds) <= set(_KINDS):
            arrays = {
                f"{at}/{name}": array
                for at, transform in enumerate(fitted.transforms)
                for name, array in vars(transform).items()
            }
            self._folder.write(self._key(space), pack({"kinds": kinds}, arrays))

    def clear(self) -> None:
        self._folder.remove(f"{FITS}/{name}" for name in self._folder.names(FITS))
        self._folder.remove_if_empty(FITS)

    def _key(self, space: Space) -> str:
        return f"{FITS}/{digest([self._identity, __version__, repr(space)])}.npz"
