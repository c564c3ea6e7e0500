"""Saving and loading certificates."""

import io
import json
import tracemalloc
import zipfile

import numpy as np
import pytest
from check.forgery import altered, proved_run

from planted.check import Certificate, InputError, verify


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "certificate"
    proved_run()[1].save(path)
    return path


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def raw_npy(header):
    return b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header.encode()


def rewrite(path, changes, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()} | changes
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in members.items():
            if content is not None:
                archive.writestr(name, content)


def test_a_certificate_survives_the_round_trip(path):
    data, certificate = proved_run()
    loaded = Certificate.load(path)
    assert list(path.parent.iterdir()) == [path]
    assert (loaded.problem, loaded.digest) == (certificate.problem, certificate.digest)
    assert loaded.claim == certificate.claim
    assert loaded.arrays.keys() == certificate.arrays.keys()
    for name, array in certificate.arrays.items():
        np.testing.assert_array_equal(loaded.arrays[name], array, strict=True)
    assert verify(data, path) == verify(data, str(path)) == verify(data, certificate)


def test_a_certificate_may_be_deflated(path):
    rewrite(path, {}, zipfile.ZIP_DEFLATED)
    assert verify(proved_run()[0], path).ok


def test_a_failed_save_leaves_the_old_file(path):
    before = path.read_bytes()
    with pytest.raises(ValueError, match="pickle"):
        altered(proved_run()[1], u=np.array([None])).save(path)
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == before


def test_nan_in_a_saved_header_is_rejected(path):
    data, certificate = proved_run()
    altered(certificate, lower_bound=float("nan")).save(path)
    assert "lower_bound" in verify(data, path).reason


def test_a_missing_or_truncated_file(path):
    content = path.read_bytes()
    for size in (0, 3, 100, len(content) // 2, len(content) - 1):
        path.write_bytes(content[:size])
        with pytest.raises(InputError, match="cannot read"):
            Certificate.load(path)
    for other in (path.parent, path.parent / "absent"):
        with pytest.raises(InputError, match="cannot read"):
            Certificate.load(other)


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_flipped_bit_is_refused_or_changes_nothing(path, compression):
    data, certificate = proved_run()
    rewrite(path, {}, compression)
    content, rng, refused = path.read_bytes(), np.random.default_rng(0), 0
    expected = verify(data, certificate)
    for position in rng.integers(len(content), size=150):
        damaged = bytearray(content)
        damaged[position] ^= 1 << int(rng.integers(8))
        path.write_bytes(damaged)
        try:
            verdict = verify(data, path)
        except InputError:
            refused += 1
        else:
            assert not verdict or verdict == expected
    assert refused > 50


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "upgrade"),
        ({"version": 0}, "version"),
        ({"version": True}, "version"),
        ({"format": "other"}, "format"),
        ({"note": "proved"}, "unknown keys"),
    ],
)
def test_a_wrong_header(path, change, message):
    with np.load(path) as archive:
        header = json.loads(archive["header"].item()) | change
    rewrite(path, {"header.npy": npy(json.dumps(header))})
    with pytest.raises(InputError, match=message):
        Certificate.load(path)


DAMAGED_MEMBERS = {
    "absent": None,
    "not an array": b"text",
    "not JSON": npy("{"),
    "a list": npy("[]"),
    "no keys": npy("{}"),
    "deep": npy("[" * 100_000),
    "a number": npy(1.0),
    "two strings": npy(["{}", "{}"]),
    "pickled": npy(np.array([{}])),
    "unclosed": raw_npy("{'descr': ("),
    "no type": raw_npy("{'descr': (), 'fortran_order': False, 'shape': ()}"),
    "terabytes": raw_npy(f"{{'descr': '<f8', 'fortran_order': False, 'shape': ({2**40},)}}"),
    "overflow": raw_npy(f"{{'descr': '<f8', 'fortran_order': False, 'shape': ({2**70},)}}"),
}


@pytest.mark.parametrize("name", DAMAGED_MEMBERS)
def test_a_damaged_member(path, name):
    rewrite(path, {"header.npy": DAMAGED_MEMBERS[name]})
    with pytest.raises(InputError, match="certificate"):
        Certificate.load(path)


def test_a_repeated_member(path):
    rewrite(path, {"block0/u": npy(np.ones(1))})
    with pytest.raises(InputError, match="twice"):
        Certificate.load(path)


@pytest.mark.parametrize("compression", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_compression_whose_output_cannot_be_limited(path, compression):
    rewrite(path, {}, compression)
    with pytest.raises(InputError, match="neither stored nor deflated"):
        Certificate.load(path)


def test_a_small_file_that_expands_enormously(path):
    rewrite(path, {"zeros.npy": bytes(2**24)}, zipfile.ZIP_DEFLATED)
    with pytest.raises(InputError, match="expands"):
        Certificate.load(path)


def test_a_member_that_understates_its_size_is_not_expanded(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\x7f" + bytes(2**24))
        archive.getinfo("header.npy").file_size = 10_000
    tracemalloc.start()
    try:
        with pytest.raises(InputError):
            Certificate.load(path)
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()


def test_a_key_given_twice(path):
    with np.load(path) as archive:
        header = archive["header"].item().replace('"status"', '"status": "bounded", "status"')
    rewrite(path, {"header.npy": npy(header)})
    with pytest.raises(InputError, match="a key twice"):
        Certificate.load(path)


@pytest.mark.parametrize(
    "key", ["format", "version", "problem", "digest", "claim", "x" * 9999], ids=lambda key: key[:7]
)
def test_a_long_or_deep_value_gives_a_short_message(path, key):
    with np.load(path) as archive:
        header = json.dumps(json.loads(archive["header"].item()) | {key: "?"})
    for value in (json.dumps("x" * 9999), *("[" * n + "]" * n for n in range(800, 1000, 20))):
        rewrite(path, {"header.npy": npy(header.replace('"?"', value))})
        try:
            message = verify(proved_run()[0], path).reason
        except InputError as error:
            message = str(error)
        assert 0 < len(message) < 500


def test_an_array_whose_header_is_slow_to_parse(path):
    rewrite(path, {"wide.npy": npy(np.zeros(0, ",".join(["f8"] * 500)))})
    with pytest.raises(InputError, match="cannot read"):
        Certificate.load(path)
