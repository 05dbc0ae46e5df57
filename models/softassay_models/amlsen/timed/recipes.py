"""The kernels for assays in time. They differ, so that some suit each plant and their errors cancel."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

from softassay_models.amlsen.learned.recipes import KernelRecipe
from softassay_models.amlsen.learned.views import Spans, View


@dataclass(frozen=True)
class TimedRecipe(KernelRecipe):
    """A kernel that may also read `spans` of the tags' past, and let the plant `drift`.

    Beforehand, a span that reaches twice as far back is taken to matter e^`fade` times less. Tags share their
    spans' weights, unless they may have their `own_delays`. Under drift, either an "offset" wanders or the
    whole "relation" between tags and target does too, at about this `pace`. A `robust` kernel gives less
    weight to an assay that the others contradict.
    """

    spans: Spans = "window"
    fade: float = 0.5
    own_delays: bool = False
    drift: Literal["none", "offset", "relation"] = "offset"
    pace: Literal["quick", "usual", "slow"] = "usual"
    robust: bool = False


# Beforehand: the drift's share of the target's variance, its pace, and the lifetime of the relation. Times
# are in spacings of the assays: what is much quicker than those is only noise.
PACES = {"quick": (0.15, 6.0, 30.0), "usual": (0.15, 20.0, 100.0), "slow": (0.4, 60.0, 300.0)}

_Z: tuple[View, ...] = ("z-scores",)
_BENT: tuple[View, ...] = ("bent",)
_plain = partial(TimedRecipe, curved=_Z, linear=_Z, relevance=1.5, sparsity=1.0, tied=True)
_bent = partial(_plain, curved=_BENT, linear=_BENT)

RECIPES = (
    TimedRecipe("bent and straight", _BENT, _Z, 1.5, 1.5, spans="both", trusting=True),
    _bent("relevance", relevance=2.0, log_shift=0.5, trusting=True),
    _bent("even", relevance=0.8, sparsity=0.5, log_shift=0.3, spans="bands", fade=0.2, robust=True),
    _bent("slow drift", relevance=1.8, log_shift=0.5, spans="both", fade=0.9, pace="slow", robust=True),
    _bent("proportional", log_shift=0.03, spans="both", own_delays=True),
    _bent("steady proportional", relevance=2.0, log_shift=0.03, drift="none", trusting=True),
    _plain("changing", drift="relation"),
    _bent("changing bent", log_shift=0.1, spans="bands", fade=0.1, drift="relation", trusting=True),
    _plain(
        "quickly changing",
        relevance=1.2,
        log_shift=0.3,
        spans="bands",
        own_delays=True,
        drift="relation",
        pace="quick",
        trusting=True,
    ),
    TimedRecipe("curved", _Z, (), 0.8, spans="both", fade=0.3, own_delays=True, pace="quick"),
    TimedRecipe("sparse linear", (), _Z, sparsity=2.0, spans="both", fade=0.7),
    TimedRecipe("PLS scores", ("pls",), ("pls",), 1.5, 1.0),
)
