"""The kernels for assays in time. They differ, so that some suit each plant and their errors cancel."""

from dataclasses import dataclass
from typing import Literal

from softassay_models.amlsen.learned.recipes import KernelRecipe
from softassay_models.amlsen.learned.views import Spans, View


@dataclass(frozen=True)
class TimedRecipe(KernelRecipe):
    """A kernel that may also read `spans` of the tags' past, and let the plant `drift`.

    Beforehand, a span that reaches twice as far back is taken to matter e^`fade` times less. Under drift,
    either an "offset" wanders or the whole "relation" between tags and target does too. A `robust` kernel
    gives less weight to an assay that the others contradict.
    """

    spans: Spans = "window"
    fade: float = 0.7
    drift: Literal["none", "offset", "relation"] = "offset"
    robust: bool = False


_Z: tuple[View, ...] = ("z-scores",)
_BENT: tuple[View, ...] = ("bent",)

RECIPES = (
    TimedRecipe("relevance", _Z, _Z, 1.5, 1.0, tied=True, spans="both", trusting=True),
    TimedRecipe("relevance", _Z, _Z, 1.5, 1.0, tied=True, log_shift=0.3, trusting=True),
    TimedRecipe(
        "bent", _BENT, _BENT, 0.8, 0.5, tied=True, log_shift=0.5, spans="bands", fade=0.2, robust=True
    ),
    TimedRecipe("sparse linear", (), _Z, sparsity=2.0, spans="both"),
    TimedRecipe(
        "changing", _Z, _Z, 0.8, 0.5, tied=True, log_shift=0.1, spans="bands", fade=0.2, drift="relation"
    ),
    TimedRecipe(
        "bent relevance",
        _BENT,
        _BENT,
        1.5,
        1.0,
        tied=True,
        log_shift=0.5,
        spans="both",
        fade=0.9,
        robust=True,
    ),
    TimedRecipe("changing", _Z, _Z, 1.5, 1.0, tied=True, drift="relation"),
    TimedRecipe("curved", _Z, (), 0.8, spans="both", fade=0.5, robust=True),
    TimedRecipe("additive", (), ("ramps",), sparsity=1.5),
    TimedRecipe("steady sparse linear", (), _Z, sparsity=2.0, drift="none", robust=True),
    TimedRecipe("PLS scores", ("pls",), ("pls",), 1.5, 1.0),
)
