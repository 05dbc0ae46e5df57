"""The kernels of the default preset. Each is one row of the KP × RP grid."""

from dataclasses import dataclass
from typing import Any

from softassay_models.amlsen.learned.views import View


@dataclass(frozen=True)
class KernelRecipe:
    """Which views feed the curved and the linear part of a kernel, and how freely their features may differ.

    `relevance` and `sparsity` are the two parts' prior spreads, and `tied` joins them (see `evidence`).
    With a `log_shift`, a target that is never negative is fitted as log(y + log_shift · mean y).
    A `trusting` kernel also fits the suspect targets (see `gross_errors`).
    """

    name: str
    curved: tuple[View, ...]
    linear: tuple[View, ...]
    relevance: float = 0.0
    sparsity: float = 0.0
    tied: bool = False
    log_shift: float | None = None
    trusting: bool = False

    def details(self, log_target: bool) -> dict[str, Any]:
        """Describe the kernel in JSON values."""
        return {
            "kernel": "inverse multiquadric + linear" if self.curved else "linear",
            "views": list(dict.fromkeys(self.curved + self.linear)),
            "log_target": log_target,
        }


_BOTH: tuple[View, ...] = ("z-scores", "bent")

RECIPES = (
    KernelRecipe("relevance on both scales", _BOTH, _BOTH, 2.0, 0.5, tied=True, trusting=True),
    KernelRecipe("steps", ("ramps",), ("ramps",)),
    KernelRecipe("additive with interactions", ("bent",), ("ramps",), 2.0, 1.5),
    KernelRecipe("relevance", ("z-scores",), ("z-scores",), 1.5, 1.0, tied=True, log_shift=0.5),
    KernelRecipe("PLS scores", ("pls",), ("pls",), 1.5, 1.0),
    KernelRecipe("leading PLS scores", ("leading pls",), ("leading pls",)),
    KernelRecipe("whitened", ("principal",), ("principal",)),
    KernelRecipe("bent", ("bent",), ("bent",), log_shift=0.1, trusting=True),
    KernelRecipe("sparse linear", (), ("z-scores",), sparsity=2.0),
    KernelRecipe("bent linear", (), ("bent",), sparsity=1.5, trusting=True),
    KernelRecipe("ridge", (), ("z-scores",)),
)

# With many rows, fewer and richer kernels do: the rows can tell their features apart.
LARGE_RECIPES = (
    KernelRecipe("relevance", ("z-scores",), ("z-scores",), 1.5, 1.0, tied=True),
    KernelRecipe("whitened relevance", ("z-scores", "principal"), ("z-scores", "ramps"), 1.0, 1.0),
    KernelRecipe(
        "bent whitened relevance", ("bent", "principal"), ("bent",), 1.5, 1.0, log_shift=0.3, trusting=True
    ),
    KernelRecipe("additive", (), ("z-scores", "ramps"), sparsity=1.5),
    KernelRecipe("sparse linear", (), ("z-scores",), sparsity=2.0),
)
