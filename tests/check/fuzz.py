"""Random damage to a certificate's contents and to its file."""

import copy
import io
import math
import zipfile
from dataclasses import replace

import numpy as np
from check.oracles import assert_true

from planted.check import Certificate, InputError, Verdict, verify

NUMBERS = [0, -0.0, 1, -1, 2, 0.5, 5e-324, 1e-300, 1e-160, 2.0**-100, 1e-9, 1e9, 2.0**100]
NUMBERS += [2**31, 2**52, 2**63, 1e154, 1.7e308, -1.7e308, math.inf, math.nan]
WORDS = ["proved", "bounded", "clear", "subtract", "matrix", "colouring", "quartic", "coherence"]
WORDS += ["nothing", "exhaustion", "exhaustive", "tfidf", "counts", "zscore", "", "\ud800"]
WORDS += ["counts-2", "logged", "level", "additive", "proportional", "refit", "high", "low"]
JUNK = [None, True, False, [], {}, [[]], [{}], {"": 0}, 10**400, *WORDS]
TYPES = ["f2", "f4", ">f8", "g", "i1", "i4", ">i8", "u8", "?", "c16", "U1", "M8[s]", "V8"]
HEADER_WORDS = [b"'<f8'", b"'|O'", b"'|V0'", b"[('a', '<f8')]", b"True", b"-1", b"2**9", b"(", b"0"]
HEADER_WORDS += [b"99999999999", b"9" * 30, b"1, " * 70, b"'<U0'", b"None", b"\xff"]


def pick(rng, options):
    return options[rng.integers(len(options))]


def outcome(data, certificate):
    """A verdict or None, for an InputError. Any other exception, or a false claim, is a fault."""
    try:
        verdict = verify(data, certificate)
    except InputError:
        return None
    assert type(verdict) is Verdict
    assert len(verdict.reason) < 1000
    if verdict:
        assert 0 <= verdict.gap <= 2
        assert 0 <= verdict.failure_probability <= 1e-12
        is_saved = not isinstance(certificate, Certificate)
        assert_true(data, Certificate.load(certificate) if is_saved else certificate, verdict)
    return verdict


def with_damaged_contents(certificate, rng):
    claim, arrays = copy.deepcopy(certificate.claim), dict(certificate.arrays)
    for _ in range(rng.integers(1, 4)):
        if rng.random() < 0.4:
            _damage_json(claim, rng)
        else:
            name = pick(rng, list(arrays))
            with np.errstate(all="ignore"):
                arrays[name] = _damaged_array(arrays[name], rng)
    return replace(certificate, claim=claim, arrays=arrays)


def with_slight_damage(certificate, rng):
    """Well formed, and near the line between true and false, where an inequality must decide."""
    claim, arrays = copy.deepcopy(certificate.claim), dict(certificate.arrays)
    scalars = pick(rng, [claim, *claim.get("blocks", []), *claim.get("groups", [])])
    size = 10 ** rng.uniform(-15, 0)
    if "status" in scalars and rng.random() < 0.4:
        scalars["status"] = pick(rng, ["proved", "bounded"])
    if "gap" in scalars and rng.random() < 0.7:
        scalars["gap"] = size * rng.uniform(0, 1)
    numbers = [key for key, value in scalars.items() if type(value) in (int, float)]
    if numbers and rng.random() < 0.4:
        value = scalars[key := pick(rng, numbers)]
        scalars[key] += pick(rng, [-1, 1]) * (1 if type(value) is int else size * value)
    else:
        name = pick(rng, [name for name, array in arrays.items() if array.size])
        array = arrays[name] = arrays[name].copy()
        if array.dtype.kind == "f":
            array *= 1 + size * rng.normal(size=pick(rng, [None, array.shape]))
        else:
            array[rng.integers(array.size)] += pick(rng, [-1, 1])
    return replace(certificate, claim=claim, arrays=arrays)


def _damage_json(node, rng):
    if not node:
        return
    key = pick(rng, list(node) if isinstance(node, dict) else range(len(node)))
    value, choice = node[key], rng.random()
    if isinstance(value, dict | list) and choice < 0.85:
        _damage_json(value, rng)
    elif choice < 0.05:
        del node[key]
    elif isinstance(value, list):
        node[key] = value * 2
    elif type(value) is float and choice < 0.4:
        node[key] = value * pick(rng, [-1, 0.5, 2, 1 + 1e-9, 1 - 1e-9])
    elif type(value) in (int, float) and choice < 0.9:
        node[key] = pick(rng, NUMBERS)
    else:
        node[key] = copy.deepcopy(pick(rng, JUNK))


def _damaged_array(array, rng):
    if array.dtype.kind not in "fi" or not array.ndim:
        return array
    axis, number = rng.integers(array.ndim), float(pick(rng, NUMBERS))
    match rng.integers(9):
        case 0:
            return array.astype(pick(rng, TYPES))
        case 1:
            return pick(rng, [array.T, array[None], array.ravel(), np.flip(array), np.array(1.0)])
        case 2:
            return array.take(range(rng.integers(array.shape[axis] + 1)), axis)
        case 3:
            return np.concatenate([array, array], axis)
        case 4:
            return (array * number).astype(array.dtype)
        case 5:
            return (number * rng.choice([-1, 0, 1, 1], array.shape)).astype(array.dtype)
        case 6:
            return np.full(array.shape, number).astype(array.dtype)
        case 7:
            return rng.permuted(array)
    return np.where(rng.random(array.shape) * array.size < 2, number, array).astype(array.dtype)


def with_damaged_bytes(content, rng):
    """Either the archive itself, or one member under a correct checksum."""
    if rng.random() < 0.4:
        directory = content.index(b"PK\x01\x02")
        return _damaged(content, rng, pick(rng, [0, directory]), len(content))
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    name = pick(rng, [*members, *["header.npy"] * (len(members) // 2)])
    member = members[name]
    if name == "header.npy" and rng.random() < 0.8:
        at = 4 * rng.integers(32, len(member) // 4)
        character = pick(rng, '0159e-."{}[],:\\ ').encode("utf-32-le")
        members[name] = member[:at] + character + member[at + 4 :]
    elif rng.random() < 0.5:
        words = member[10:128].split(b" ")
        at = pick(rng, [1, 3, 5])
        words[at] = b"(" * (at == 5) + pick(rng, HEADER_WORDS) + pick(rng, [b",", b",),"])
        header = b" ".join(words)
        members[name] = member[:8] + len(header).to_bytes(2, "little") + header + member[128:]
    else:
        members[name] = _damaged(member, rng, 0, pick(rng, [128, len(member)]))
    result = io.BytesIO()
    with zipfile.ZipFile(result, "w", pick(rng, [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])) as new:
        for name, member in members.items():
            new.writestr(name, member)
    return result.getvalue()


def _damaged(content, rng, start, stop):
    at, count = rng.integers(start, stop), pick(rng, [1, 2, 4, 8])
    patch = pick(rng, [rng.bytes(count), b"\xff" * count, bytes(count), b""])
    return content[:at] + patch + content[at + count :]
