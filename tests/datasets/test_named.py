import hashlib
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_digits

import knnsweep as ks
from knnsweep.datasets.named import NAMED_SETS

CONTENT = b"A,1,2\nB,3,4\n"


@pytest.fixture
def mirrored(server, tmp_path, monkeypatch):
    """Adds the named set `tiny`, to be fetched from these folders of the server."""
    monkeypatch.delenv("KNNSWEEP_DATA", raising=False)
    for folder, content in [("good", CONTENT), ("tampered", b"A,1,2\nB,3,5\n")]:
        (tmp_path / "site" / folder).mkdir(parents=True)
        (tmp_path / "site" / folder / "tiny.data").write_bytes(content)

    def add(*folders):
        sha256 = {"tiny.data": hashlib.sha256(CONTENT).hexdigest()}
        mirrors = tuple(f"{server.url}/{folder}/" for folder in folders)
        tiny = replace(NAMED_SETS["letter"], sha256=sha256, mirrors=mirrors)
        monkeypatch.setitem(NAMED_SETS, "tiny", tiny)

    return add


def test_mirrors_are_tried_in_order_and_only_once(mirrored, server):
    mirrored("absent", "tampered", "good")
    for _ in range(2):
        assert_array_equal(ks.load("tiny").X, [[1, 2], [3, 4]])
    assert server.requests == [f"/{it}/tiny.data" for it in ("absent", "tampered", "good")]


def test_offline_message_names_a_place_that_works(mirrored, cache):
    mirrored("absent")
    place = cache / "tiny" / "tiny.data"
    with pytest.raises(ks.KnnsweepError, match="KNNSWEEP_DATA") as failure:
        ks.load("tiny")
    assert str(place) in str(failure.value)
    place.write_bytes(CONTENT)
    assert list(ks.load("tiny").labels) == ["A", "B"]


def test_a_local_copy_is_checked_and_spares_the_download(mirrored, server, monkeypatch, tmp_path):
    mirrored("good")
    monkeypatch.setenv("KNNSWEEP_DATA", str(tmp_path))
    Path("tiny").mkdir()
    Path("tiny/tiny.data").write_bytes(b"A,0,0\n")
    with pytest.raises(ks.KnnsweepError, match="not the published file"):
        ks.load("tiny")
    Path("tiny/tiny.data").write_bytes(CONTENT)
    assert ks.load("tiny").train.shape == (2, 2)
    assert server.requests == []


def test_a_signed_url_is_read_but_not_recorded(server, mirrored):
    pytest.importorskip("aiohttp")
    data = ks.load(f"{server.url}/good/tiny.data?token=hush", target=0)
    assert_array_equal(data.X, [[1, 2], [3, 4]])
    assert "hush" not in json.dumps([data.source, data.notes])
    with pytest.raises(ks.InputError) as failure:
        ks.load(f"{server.url}/absent.csv?token=hush", target=0)
    assert "hush" not in str(failure.value)


def test_digits_needs_scikit_learn_only_once():
    digits = ks.load("digits")
    X, y = load_digits(return_X_y=True)
    assert_array_equal(digits.X, X)
    assert_array_equal(digits.labels, y)
    assert digits.source == {"source": "digits"}
    code = "import sys, knnsweep; knnsweep.load('digits'); print('sklearn' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_usps_and_letter(shared_data, monkeypatch):
    monkeypatch.setenv("KNNSWEEP_DATA", str(shared_data))
    usps, letter = ks.load("usps"), ks.load("letter")
    test = np.loadtxt(shared_data / "usps/zip.test.gz")
    assert (usps.train.shape, usps.image_shape) == ((7291, 256), (16, 16))
    assert_array_equal(usps.X_test.compute(), test[:, 1:], strict=True)
    assert_array_equal(usps.test_labels, test[:, 0])
    assert (letter.train.shape, len(set(letter.labels))) == ((20000, 16), 26)


def test_mistaken_names_and_options_get_a_hint():
    with pytest.raises(ks.InputError, match="Did you mean 'usps'"):
        ks.load("USPS")
    with pytest.raises(ks.InputError, match="leave out target="):
        ks.load("digits", target=0)
    with pytest.raises(ks.InputError, match="Did you mean 'separator'"):
        ks.load("digits", seperator=";")
