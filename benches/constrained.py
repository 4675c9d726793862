"""The published models with constraints that the headline times: each one's name, file and task."""

from __future__ import annotations

from typing import Any


def _sum(stem: str, *numbers: int) -> str:
    return " + ".join(f"{stem}{number}" for number in numbers)


DEMOCRACY = """
dem60 =~ y1 + a*y2 + b*y3 + c*y4; dem65 =~ y5 + a*y6 + b*y7 + c*y8; ind60 =~ x1 + x2 + x3
dem60 ~ ind60; dem65 ~ ind60 + dem60
y1 ~~ y5; y2 ~~ y4 + y6; y3 ~~ y7; y4 ~~ y8; y6 ~~ y8
"""
SECOND_ORDER = """
f1 =~ y1 + y2 + y3; f2 =~ y4 + y5 + y6; f3 =~ y7 + y8 + y9; f4 =~ y10 + y11 + y12
g =~ f1 + f2 + f3 + f4
"""
BIFACTOR = f"""
g =~ NA*{_sum("saq", *range(1, 25))}
s1 =~ NA*{_sum("saq", 1, 2, 4, 8, 11, 12, 17, 22)}
s2 =~ NA*{_sum("saq", 3, 5, 6, 7, 13, 15, 16, 18)}
s3 =~ NA*{_sum("saq", 9, 10, 14, 19, 20, 21, 23, 24)}
g ~~ 1*g + 0*s1 + 0*s2 + 0*s3; s1 ~~ 1*s1 + 0*s2 + 0*s3; s2 ~~ 1*s2 + 0*s3; s3 ~~ 1*s3
"""
PARTIAL = {
    "structure": "f1 =~ y1 + y2 + y3; f2 =~ y4 + y5 + y6; f1 + f2 ~ x1 + x2 + x3",
    "covariates": ["x1", "x2", "x3"],
    "group": "g",
    "invariance": "strong",
    "partial": ["f1 =~ y3", "y3 ~ 1"],
}
MTMM = {
    "kind": "mtmm",
    "structure": "t =~ s1 + s2 + s3 + p1 + p2 + p3; m =~ p1 + p2 + p3; t ~~ 0*m",
    "vary": "t =~ p1 + p2 + p3, m ~~ m",
    # It has two optima, and one start of either program reaches the better about half the time.
    "starts": 4,
}
PREDICTED_GROWTH = {"kind": "growth", "waves": ["y1", "y2", "y3", "y4"], "regressions": "i + s ~ x", "covariates": "x"}
VARYING_GROWTH = {"kind": "growth", "waves": [f"sci{grade}" for grade in range(7, 13)], "vary": "residuals, i ~~ s"}

CONSTRAINED_CFA: list[tuple[str, str, dict[str, Any]]] = [
    ("equal loadings and paths", "democracy.csv", {"structure": DEMOCRACY}),
    ("second order", "ex5_6.csv", {"structure": SECOND_ORDER}),
    ("bifactor", "bifactor.csv", {"structure": BIFACTOR}),
    ("partial invariance", "ex5_15.csv", PARTIAL),
]
CONSTRAINED_MIXTURES: list[tuple[str, str, dict[str, Any]]] = [
    ("MTMM mixture", "mtmm.csv", MTMM),
    ("Growth mixture, with a covariate", "ex8_2.csv", PREDICTED_GROWTH),
    ("Growth mixture, with gaps", "lsay_gmm.csv", VARYING_GROWTH),
]
