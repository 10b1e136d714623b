"""Spoils sound inputs, by a seed, and feeds them to a parser.

FUZZ_TIMES=100 runs a hundred times as many, and FUZZ_SEED=2 runs others.
"""

import os
import re
import traceback
from collections import Counter
from random import Random

from hushmote_node.core.wire import pack

_EDGES = [pack(max((1 << bits) + step, 0)) for bits in (0, 4, 7, 11, 14, 22, 30, 44, 55) for step in (-1, 0)]
_NOISE = [*_EDGES, b"\xff" * 9, b"\xef\xbb\xbf", b"\xed\xa0\x80", b"\r", b"\n", b"\xc0", b"\x7e"]
_NUMBERS = [
    *("0", "-1", "1", "0.5", "-0.0", "255", "65536", "1e-320", "1e14", "-1e14", "1e38", "1.7e308", "1e999"),
    *("99999999999999", "-99999999999999", str(1 << 63), "9" * 400, "9" * 5000, "0x" + "f" * 4000),
    *("nan", "NaN", "inf", "-Infinity", "²", "٣"),
]
_TIMES = ["0001-01-01T00:00:00+23:59", "0001-01-01", "1969-12-31", "9999-12-31T23:59:59-23:59", "07:32:00"]
_TEXTS = [
    *("", " ", ".", "..", "/", "a/+/#", "#", "$SYS", "%00", "%ff", "{0}", "%s", "<b>'", "=1+1", "İß😀"),
    *(r"\u0000", r"\ud800", r"\u001b[2J", r"a\nb", r"\uffff", "a" * 101, "a" * 5000, "a " * 2000 + "!"),
]
_SHAPES = [
    *("true", "false", "null", "[]", "{}", "[[]]", "[{}]", "[1, 2]", '["a", "a"]', '{"a": 1}', "{a = 1}"),
    *("[" * 3000 + "]" * 3000, '{"a":' * 2000, "(" * 2000, "a." * 2000 + "a"),
]
_WORDS = [*_NUMBERS, *_TIMES, *_TEXTS]
_LITERALS = [*_NUMBERS, *_TIMES, *_SHAPES, *(f'"{word}"' for word in _WORDS)]
_TOKEN = re.compile(r'"[^"\n]*"|\d[\w.:+-]*|-?\w+')
_GROUP = re.compile(r"\[[^\[\]]*\]|\{[^{}]*\}|[^\n]+\n")


def spoil_bytes(chance, data):
    for _ in range(chance.choice((1, 1, 1, 2, 4))):
        at, other = chance.randint(0, len(data)), chance.randint(0, len(data))
        piece, replaced = chance.choice(
            [
                (bytes(byte ^ 1 << chance.randrange(8) for byte in data[at : at + 1]), 1),
                (chance.randbytes(1), 1),
                (chance.randbytes(chance.randrange(9)), chance.randrange(9)),
                (noise := chance.choice(_NOISE), chance.choice((0, 1, len(noise)))),
                (data[other : other + chance.randrange(40)], 0),
                (b"", chance.choice((1, 2, len(data)))),
            ]
        )
        data = data[:at] + piece + data[at + replaced :]
    return data


def spoil_text(chance, data):
    """Mostly keeps to the grammar of JSON, TOML and their like, so as to get past it."""
    if chance.random() < 0.15:
        return spoil_bytes(chance, data)
    text = data.decode()
    for _ in range(chance.choice((1, 1, 1, 2, 3))):
        if found := list(chance.choice((_TOKEN, _TOKEN, _TOKEN, _GROUP)).finditer(text)):
            old, literal = chance.choice(found), chance.choice(_LITERALS)
            new = chance.choice((literal, literal, literal, chance.choice(found)[0], old[0] * 2, ""))
            text = text[: old.start()] + new + text[old.end() :]
    return text.encode()


def spoil_fields(chance, fields):
    """Of a URL, a form or a command line."""
    name = chance.choice(list(fields))
    odd = chance.choice(_WORDS).encode()
    if b"\\" in odd:
        odd = odd.decode("unicode_escape").encode(errors="surrogatepass")
    odd = chance.choice((odd, odd, spoil_text(chance, fields[name].encode())))
    return fields | {name: odd.decode(errors="surrogateescape")}


def spoilt(seeds, spoil, rounds):
    chance = Random(int(os.environ.get("FUZZ_SEED", "1")))
    for _ in range(round(rounds * float(os.environ.get("FUZZ_TIMES", "1")))):
        yield spoil(chance, chance.choice(seeds))


def fuzz(take, seeds, spoil, rounds, refusal=()):
    """`take` says if it took its input, or raises `refusal`. Some must be taken and some not."""
    outcomes, crashes = Counter(), {}
    for case in spoilt(seeds, spoil, rounds):
        try:
            outcomes[bool(take(case))] += 1
        except refusal:
            outcomes[False] += 1
        except Exception as error:
            places = traceback.extract_tb(error.__traceback__)
            ours = [f"{each.filename}:{each.lineno}" for each in places if "/lib/" not in each.filename]
            crashes.setdefault((type(error), ours[-1]), f"{error!r:.200} at {ours[:-4:-1]}\n  {case!a:.2000}")
    assert not crashes, "\n".join(crashes.values())
    assert len(outcomes) == 2, outcomes
