#!/usr/bin/env python3
"""Derives src/passes/elementary/coefficients.h. Needs mpmath; the build does not run it.

    scripts/coefficients.py | clang-format-19 > src/passes/elementary/coefficients.h
"""
import re
from collections.abc import Callable
from itertools import groupby

from mpmath import asin, atan, atanh, cos, expm1, floor, log, log1p, lu_solve, matrix, mp, mpf, pi, sin, sqrt, tan

mp.prec = 200
PRECISIONS = (24, 53)
GRID = 600

Function = Callable[[mpf], mpf]


def rounded(value: mpf, bits: int, down: bool = False) -> mpf:
    if value == 0:
        return value
    unit = mpf(2) ** (floor(log(abs(value), 2)) + 1 - bits)
    return floor(value / unit + (0 if down else 0.5)) * unit


def remez(points: list[tuple[mpf, mpf, mpf]], count: int) -> list[mpf]:
    """The `count` coefficients with the least largest weighted error over (x, wanted, weight) points."""
    # Lopsided, since a symmetric start can fit exactly and show no peaks.
    chosen = [points[int((i + 0.9) / (count + 1) * len(points))] for i in range(count + 1)]
    for _ in range(8):
        rows = [[x**power for power in range(count)] + [(-1) ** i / w] for i, (x, _, w) in enumerate(chosen)]
        terms = list(lu_solve(matrix(rows), matrix([y for _, y, _ in chosen])))[:-1]
        errors = [((mp.polyval(terms[::-1], x) - y) * w, (x, y, w)) for x, y, w in points]
        peaks = [max(run, key=lambda e: abs(e[0])) for _, run in groupby(errors, lambda e: e[0] > 0)]
        while len(peaks) > count + 1:
            peaks.pop(0 if abs(peaks[0][0]) < abs(peaks[-1][0]) else -1)
        chosen = [point for _, point in peaks]
    return terms


def fit(wanted: Function, weight: Function, low: mpf, high: mpf, count: int, bits: int) -> list[mpf]:
    grid = [(low + high) / 2 - (high - low) / 2 * cos(pi * (i + 0.5) / GRID) for i in range(GRID)]
    return [rounded(term, bits) for term in remez([(x, wanted(x), abs(weight(x))) for x in grid], count)]


def spell(values: list[mpf]) -> str:
    return "{" + ", ".join(re.sub(r"\.?0*p", "p", float(v).hex()) for v in values) + "}"


def series(name: str, meaning: str, counts: tuple[int, int], wanted: Function, weight: Function, low: mpf,
           high: mpf | tuple[mpf, ...]) -> None:
    """`high` may be a pair, for f32 and f64. A count of 0 leaves that row empty."""
    highs = high if isinstance(high, tuple) else (high, high)
    fits = [fit(wanted, weight, mpf(low), mpf(end), count, bits) if count else []
            for count, end, bits in zip(counts, highs, PRECISIONS)]
    print(f"// {meaning}\nstatic const series {name}[2] = {{")
    print("".join(f"{{{len(terms)}, {spell(terms)}}},\n" if terms else "{0},\n" for terms in fits) + "};")


def odd_series(name: str, function: Function, counts: tuple[int, int], limits: tuple[mpf, mpf]) -> None:
    series(name, f"{name[:-len('_SERIES')].lower()}(x) = x + x^3 P(x^2)", counts,
           lambda z: (function(sqrt(z)) / sqrt(z) - 1) / z,
           lambda z: z * sqrt(z) / function(sqrt(z)), 0, tuple(limit**2 for limit in limits))


def parts(name: str, value: mpf) -> None:
    rows: list[list[mpf]] = []
    for bits in PRECISIONS:
        rows.append([])
        for _ in range(3):
            rows[-1].append(rounded(value - sum(rows[-1]), bits, down=True))
    print(f"static const split_constant {name} = {{{spell(rows[0])}, {spell(rows[1])}}};")


print("""// Made by scripts/coefficients.py. Each table has a row for f32 and one for f64.
#pragma once

#include <stdint.h>

// A minimax polynomial, lowest power first.
typedef struct { uint32_t count; double terms[21]; } series;

// A number as the sum of three ever smaller ones, all positive.
typedef double split_constant[2][3];
""")
for constant in (("LN_2", log(2)), ("LOG2_E", 1 / log(2)), ("LOG10_2", log(2, 10)), ("LOG10_E", 1 / log(10)),
                 ("HALF_PI", pi / 2), ("TWO_THIRDS", mpf(2) / 3)):
    parts(*constant)
print()

for name, counts in (("EXP_SERIES", (5, 10)), ("FINE_EXP_SERIES", (6, 11))):
    series(name, "exp(x) = 1 + x + x^2 P(x)", counts, lambda x: (expm1(x) - x) / x**2, lambda x: x**2 / (1 + expm1(x)),
           -0.347, 0.347)
series("LOG_SERIES", "log(1 + x) = x + x^2 P(x)", (9, 21), lambda x: (log1p(x) - x) / x**2, lambda x: x**2 / log1p(x),
       sqrt(0.5) - 1, sqrt(2) - 1)
series("ATANH_SERIES", "2 atanh(x) = 2 x + x^3 (2/3 + x^2 P(x^2))", (3, 9),
       lambda z: ((2 * atanh(sqrt(z)) / sqrt(z) - 2) / z - mpf(2) / 3) / z, lambda z: z**2, 0, 0.0295)
REDUCED = (1.06 * pi / 4, 1.004 * pi / 4)  # the count of quarter turns is itself rounded
odd_series("SIN_SERIES", sin, (3, 6), REDUCED)
series("COS_SERIES", "cos(x) = 1 + x^2 P(x^2)", (4, 7), lambda z: (cos(sqrt(z)) - 1) / z, lambda z: z / cos(sqrt(z)), 0,
       tuple(limit**2 for limit in REDUCED))
odd_series("TAN_SERIES", tan, (7, 0), REDUCED)
odd_series("ASIN_SERIES", asin, (5, 13), (0.5, 0.5))
odd_series("ATAN_SERIES", atan, (9, 13), (1, 0.5))

with mp.workprec(1400):
    digits = int(floor(2 / pi * mpf(2) ** (64 * 19)))
print("\n// The binary digits of 2 / pi, after one word of zeros.\nstatic const uint64_t TWO_OVER_PI[] = {")
print(", ".join(f"0x{digits >> 64 * i & (2**64 - 1):016X}" for i in reversed(range(20))) + "};")
