"""What a fit leaves behind: the three members, and the best ensemble of each size."""

from dataclasses import dataclass
from typing import Any

from softassay_models.ensemble.pool import Candidate, Member
from softassay_models.pls_ols.layers import Perceptron, Radial, StepNetwork, side_by_side
from softassay_models.pls_ols.outputs import Concentration, Probabilities
from softassay_models.pls_ols.predictor import EnsemblePredictor
from softassay_models.pls_ols.reduction import Reduction


@dataclass(frozen=True)
class NetworkPool:
    """Each candidate has its own decoder. `facts` holds JSON values. The RBF member is `radial` + `steps`."""

    reduction: Reduction
    perceptrons: dict[str, Perceptron]
    radial: Radial
    members: tuple[Member, ...]
    candidates: tuple[Candidate, ...]
    decoders: tuple[Concentration | Probabilities, ...]
    facts: dict[str, Any]
    steps: StepNetwork | None = None

    def predictor(self, candidate: int) -> EnsemblePredictor:
        """Lay out the candidate at this position."""
        weights = {member.name: member.weight for member in self.candidates[candidate].members}
        perceptron = side_by_side(
            [each.times(weights.get(name, 0)) for name, each in self.perceptrons.items()]
        )
        radial = self.radial.times(weights.get("RBF", 0))
        steps = self.steps and self.steps.times(weights.get("RBF", 0))
        return EnsemblePredictor(self.reduction, perceptron, radial, steps, self.decoders[candidate])

    def details(self) -> dict[str, Any]:
        """Describe the fit in JSON values, with every network whether or not it was selected."""
        networks = [{"name": each.name, "rmse": each.rmse, **each.details} for each in self.members]
        return {**self.facts, "networks": networks}
