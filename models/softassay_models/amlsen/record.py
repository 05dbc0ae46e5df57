"""What the two layers of selection found."""

from dataclasses import dataclass
from typing import Any

from softassay_models.arrays import Matrix, Vector
from softassay_models.ensemble.pool import Candidate


@dataclass(frozen=True)
class SelectedEnsembles:
    """`weights` is candidates × kernels; `grid_rmse` is each single LSSVM's error (kernels × penalties)."""

    candidates: tuple[Candidate, ...]
    weights: Matrix
    kernels: tuple[str, ...]
    penalties: Vector
    grid_rmse: Matrix

    def details(self, held_out: str) -> dict[str, Any]:
        """Give the KP × RP error map in JSON values. A member's `row` and `penalties` name its cells."""
        error_map = {
            "kernels": list(self.kernels),
            "penalties": self.penalties.tolist(),
            "rmse": self.grid_rmse.tolist(),
            "held_out": held_out,
        }
        return {"lssvm_models": self.grid_rmse.size, "error_map": error_map}
