"""Names from the layers below that users import from `auv_envs.evaluation`."""

from auv_envs.diagnosis.detector import Detector
from auv_envs.diagnosis.diagnoser import Diagnoser
from auv_envs.diagnosis.monitor import Monitor
from auv_envs.diagnosis.registry import make_model, model_names
from auv_envs.diagnosis.row_diagnoser import RowDiagnoser
from auv_envs.diagnosis.runs import Run
from auv_envs.diagnosis.verdicts import Alarm, Finding, Verdict
from auv_envs.training.tracker import Tracker

__all__ = [
    "Alarm",
    "Detector",
    "Diagnoser",
    "Finding",
    "Monitor",
    "RowDiagnoser",
    "Run",
    "Tracker",
    "Verdict",
    "make_model",
    "model_names",
]
