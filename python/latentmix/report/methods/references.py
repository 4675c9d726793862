"""The works that a paragraph of methods may cite."""

from __future__ import annotations

import re

from latentmix.report.document import Reference


def _article(citation: str, authors: str, title: str, journal: str, pages: str) -> Reference:
    """`journal` ends with the volume, and `pages` begins with any issue."""
    year = citation.rpartition(" ")[2]
    return Reference(citation, f"{authors} ({year}). {title}. ", journal, f"{pages}.")


AKAIKE = _article(
    "Akaike, 1974",
    "Akaike, H.",
    "A new look at the statistical model identification",
    "IEEE Transactions on Automatic Control, 19",
    "(6), 716–723",
)
ANDRICH = _article(
    "Andrich, 1978",
    "Andrich, D.",
    "A rating formulation for ordered response categories",
    "Psychometrika, 43",
    "(4), 561–573",
)
BAKK = _article(
    "Bakk et al., 2014",
    "Bakk, Z., Oberski, D. L., & Vermunt, J. K.",
    "Relating latent class assignments to external variables: Standard errors for correct inference",
    "Political Analysis, 22",
    "(4), 520–540",
)
BIERNACKI = _article(
    "Biernacki et al., 2000",
    "Biernacki, C., Celeux, G., & Govaert, G.",
    "Assessing a mixture model for clustering with the integrated completed likelihood",
    "IEEE Transactions on Pattern Analysis and Machine Intelligence, 22",
    "(7), 719–725",
)
BINDER = _article(
    "Binder, 1983",
    "Binder, D. A.",
    "On the variances of asymptotically normal estimators from complex surveys",
    "International Statistical Review, 51",
    "(3), 279–292",
)
BOLCK = _article(
    "Bolck et al., 2004",
    "Bolck, A., Croon, M., & Hagenaars, J.",
    "Estimating latent structure models with categorical variables: One-step versus three-step estimators",
    "Political Analysis, 12",
    "(1), 3–27",
)
DRTON = _article(
    "Drton & Plummer, 2017",
    "Drton, M., & Plummer, M.",
    "A Bayesian information criterion for singular models",
    "Journal of the Royal Statistical Society: Series B, 79",
    "(2), 323–380",
)
EROSHEVA = _article(
    "Erosheva et al., 2007",
    "Erosheva, E. A., Fienberg, S. E., & Joutard, C.",
    "Describing disability through individual-level mixture models for multivariate binary data",
    "The Annals of Applied Statistics, 1",
    "(2), 502–537",
)
GOODMAN = _article(
    "Goodman, 1974",
    "Goodman, L. A.",
    "Exploratory latent structure analysis using both identifiable and unidentifiable models",
    "Biometrika, 61",
    "(2), 215–231",
)
HORN = _article(
    "Horn, 1965",
    "Horn, J. L.",
    "A rationale and test for the number of factors in factor analysis",
    "Psychometrika, 30",
    "(2), 179–185",
)
LAZARSFELD = Reference(
    "Lazarsfeld & Henry, 1968",
    "Lazarsfeld, P. F., & Henry, N. W. (1968). ",
    "Latent structure analysis",
    ". Houghton Mifflin.",
)
LO = _article(
    "Lo et al., 2001",
    "Lo, Y., Mendell, N. R., & Rubin, D. B.",
    "Testing the number of components in a normal mixture",
    "Biometrika, 88",
    "(3), 767–778",
)
LUBKE = _article(
    "Lubke & Muthén, 2005",
    "Lubke, G. H., & Muthén, B.",
    "Investigating population heterogeneity with factor mixture models",
    "Psychological Methods, 10",
    "(1), 21–39",
)
MASTERS = _article(
    "Masters, 1982", "Masters, G. N.", "A Rasch model for partial credit scoring", "Psychometrika, 47", "(2), 149–174"
)
MCLACHLAN = _article(
    "McLachlan, 1987",
    "McLachlan, G. J.",
    "On bootstrapping the likelihood ratio test statistic for the number of components in a normal mixture",
    "Applied Statistics, 36",
    "(3), 318–324",
)
MURAKI = _article(
    "Muraki, 1992",
    "Muraki, E.",
    "A generalized partial credit model: Application of an EM algorithm",
    "Applied Psychological Measurement, 16",
    "(2), 159–176",
)
MUTHEN = _article(
    "Muthén & Shedden, 1999",
    "Muthén, B., & Shedden, K.",
    "Finite mixture modeling with mixture outcomes using the EM algorithm",
    "Biometrics, 55",
    "(2), 463–469",
)
RAO_SCOTT = _article(
    "Rao & Scott, 1984",
    "Rao, J. N. K., & Scott, A. J.",
    "On chi-squared tests for multiway contingency tables with cell proportions estimated from survey data",
    "The Annals of Statistics, 12",
    "(1), 46–60",
)
RAO_WU = _article(
    "Rao & Wu, 1988",
    "Rao, J. N. K., & Wu, C. F. J.",
    "Resampling inference with complex survey data",
    "Journal of the American Statistical Association, 83",
    "(401), 231–241",
)
SAMEJIMA = _article(
    "Samejima, 1969",
    "Samejima, F.",
    "Estimation of latent ability using a response pattern of graded scores",
    "Psychometrika Monograph Supplement",
    ", No. 17",
)
SATORRA = _article(
    "Satorra & Bentler, 2001",
    "Satorra, A., & Bentler, P. M.",
    "A scaled difference chi-square test statistic for moment structure analysis",
    "Psychometrika, 66",
    "(4), 507–514",
)
SCHWARZ = _article(
    "Schwarz, 1978", "Schwarz, G.", "Estimating the dimension of a model", "The Annals of Statistics, 6", "(2), 461–464"
)
SCLOVE = _article(
    "Sclove, 1987",
    "Sclove, S. L.",
    "Application of model-selection criteria to some problems in multivariate analysis",
    "Psychometrika, 52",
    "(3), 333–343",
)
VELICER = _article(
    "Velicer, 1976",
    "Velicer, W. F.",
    "Determining the number of components from the matrix of partial correlations",
    "Psychometrika, 41",
    "(3), 321–327",
)
VERMUNT = _article(
    "Vermunt, 2010",
    "Vermunt, J. K.",
    "Latent class modeling with covariates: Two improved three-step approaches",
    "Political Analysis, 18",
    "(4), 450–469",
)
WHITE = _article(
    "White, 1982", "White, H.", "Maximum likelihood estimation of misspecified models", "Econometrica, 50", "(1), 1–25"
)

_WORKS = [work for work in globals().values() if isinstance(work, Reference)]


def cite(*works: Reference) -> str:
    return f"({'; '.join(work.citation for work in works)})"


def cited_in(text: str) -> list[Reference]:
    """The works that a text cites, in the order of a reference list."""
    return sorted((work for work in _WORKS if work.citation in text), key=str)


def without_repeats(text: str, earlier: str) -> str:
    """The text without the citations that an earlier one has made."""
    for brackets in re.findall(r" \([^()]+\)", earlier):
        if cited_in(brackets):
            text = text.replace(brackets, "")
    return text
