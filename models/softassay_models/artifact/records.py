"""The name under which each record is stored. A class may be renamed or moved; its name here stays."""

from softassay_models.amlsen.learned.pool import LearnedPool, Logarithm, Machine
from softassay_models.amlsen.learned.views import Views
from softassay_models.amlsen.paper.pool import PaperPool
from softassay_models.amlsen.record import SelectedEnsembles
from softassay_models.ensemble.pool import Candidate, Member
from softassay_models.envelope.encoding import Encoder
from softassay_models.envelope.envelope import Envelope
from softassay_models.envelope.line_marks import LineMarks
from softassay_models.envelope.memory import Memory
from softassay_models.envelope.subspace import Subspace
from softassay_models.envelope.tag_statistics import TagStatistics
from softassay_models.numerics.pls import Pls
from softassay_models.numerics.scaling import Scaler
from softassay_models.pls_ols.layers import Perceptron, Radial, Ramps, StepNetwork
from softassay_models.pls_ols.outputs import Concentration, Probabilities
from softassay_models.pls_ols.pool import NetworkPool
from softassay_models.pls_ols.reduction import Reduction
from softassay_models.samples import Tag
from softassay_models.sensor.fitted import Sensor, SisterLine
from softassay_models.sensor.history import History
from softassay_models.sensor.runtime import Reliance
from softassay_models.validation.baselines import Baseline
from softassay_models.validation.held_out import FoldResult, HeldOut
from softassay_models.validation.intervals import Ageing, Calibration
from softassay_models.validation.metrics import Scores
from softassay_models.validation.report import IntervalReport, Validation
from softassay_models.validation.splitting import Folds

NAMES: dict[type, str] = {
    Sensor: "Sensor",
    SisterLine: "SisterLine",
    LineMarks: "LineMarks",
    Tag: "Tag",
    Envelope: "Envelope",
    TagStatistics: "TagStatistics",
    Encoder: "Encoder",
    Subspace: "Subspace",
    Scaler: "Scaler",
    Baseline: "Baseline",
    HeldOut: "HeldOut",
    Folds: "Folds",
    FoldResult: "FoldResult",
    Candidate: "Candidate",
    Member: "Member",
    Validation: "Validation",
    Scores: "Scores",
    IntervalReport: "IntervalReport",
    Calibration: "Calibration",
    Ageing: "Ageing",
    Memory: "Memory",
    Reliance: "Reliance",
    History: "History",
    PaperPool: "PaperPool",
    SelectedEnsembles: "Selection",
    LearnedPool: "LearnedPool",
    Views: "Views",
    Machine: "Machine",
    Logarithm: "Logarithm",
    NetworkPool: "NetworkPool",
    Reduction: "Reduction",
    Pls: "Pls",
    Perceptron: "Perceptron",
    Radial: "Radial",
    Ramps: "Ramps",
    StepNetwork: "StepNetwork",
    Concentration: "Concentration",
    Probabilities: "Probabilities",
}
