"""What all the sweeps of one store must agree on, and whether a path is a store at all."""

import hashlib
import json
from typing import Any

from knnsweep.axes.options import Options
from knnsweep.errors import InputError
from knnsweep.results.folder import OWN, Folder, StoreError
from knnsweep.results.lease import leased
from knnsweep.results.provenance import FORMAT_VERSION, Provenance

IDENTITY = f"{OWN}/identity.json"
EXTENSIBLE = ("repeats", "scores", "keep")
"""The options that add cells or variables, and leave the earlier ones as they are."""

Identity = dict[str, Any]


def plain_options(options: Options) -> dict[str, Any]:
    """The options as JSON reads them back. A splitter is known only by the folds it gave."""
    cv = options.cv if isinstance(options.cv, int | str | None) else "custom"
    return dict(json.loads(json.dumps(vars(options) | {"cv": cv})))


def identity_of(options: Options, provenance: Provenance) -> Identity:
    fixed = {name: it for name, it in plain_options(options).items() if name not in EXTENSIBLE}
    return {
        "format_version": FORMAT_VERSION,
        "fingerprint": provenance.fingerprint,
        "splits": provenance.splits,
        "options": fixed,
    }


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def read_identity(folder: Folder) -> Identity | None:
    """None where no store has begun."""
    content = None if folder.is_file() else folder.read(IDENTITY)
    if content is None:
        return None
    try:
        identity = json.loads(content)
        version = identity["format_version"]
    except (KeyError, TypeError, ValueError):
        raise StoreError(f"{folder.shown}/{IDENTITY} is damaged. Use a new store.") from None
    if version != FORMAT_VERSION:
        raise InputError(
            f"{folder.shown} has format version {version!r}, and this knnsweep reads version "
            f"{FORMAT_VERSION}. Upgrade knnsweep, or use a new store."
        )
    return dict(identity)


def check_ours(folder: Folder) -> Identity | None:
    """As ``read_identity``, but refuses a path that holds anything else."""
    # Listed first: another run writes its identity before any file that would look foreign.
    occupied = folder.is_file() or set(folder.names()) - {OWN}
    identity = read_identity(folder)
    if occupied and identity is None:
        raise InputError(
            f"{folder.shown} holds something other than a knnsweep result store, so it was left "
            "alone. Choose another path."
        )
    return identity


def claim_store(folder: Folder, wanted: Identity) -> Identity:
    """Begin a store for ``wanted``, or check that it was begun for the same."""
    stored = check_ours(folder)
    if stored is None:
        with leased(folder):
            if (stored := read_identity(folder)) is None:
                folder.write(IDENTITY, json.dumps(wanted, indent=2).encode(), durable=True)
                return wanted
    if difference := _difference(stored, wanted):
        raise InputError(
            f"{folder.shown} holds a sweep with {difference}, and their results cannot be mixed. "
            "Match the stored sweep, or use a new store."
        )
    return stored


def _difference(stored: Identity, wanted: Identity) -> str | None:
    """The most telling one first, since an option such as the seed also changes the digests."""
    before = plain_options(Options()) | stored["options"]
    # As text, because a fraction of 1.0 is not a count of 1.
    options = [
        f"{name}={before[name]!r} (this one has {value!r})"
        for name, value in wanted["options"].items()
        if repr(before[name]) != repr(value)
    ]
    if stored["fingerprint"] != wanted["fingerprint"]:
        options.append("other data")
    if not options and stored["splits"] != wanted["splits"]:
        return "other labels, groups or folds"
    return " and ".join(options) or None
