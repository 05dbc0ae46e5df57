"""The OPC UA nodes of a sensor, and their status codes."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import cast

from asyncua import ua
from asyncua.ua import VariantType
from asyncua.ua.status_codes import StatusCodes

from softassay.plant.board import SIDE_NUMBERS, Signal

NAMESPACE = "urn:softassay:sensors"

# The first of these reasons that an estimate of that quality has gives its status.
_STATUS = {
    "good": {},
    "uncertain": {
        "outside_envelope": StatusCodes.UncertainEngineeringUnitsExceeded,
        "excursion": StatusCodes.UncertainEngineeringUnitsExceeded,
        "no_skill": StatusCodes.UncertainSensorNotAccurate,
        "contradicted": StatusCodes.UncertainSensorNotAccurate,
    },
    "bad": {
        "out_of_service": StatusCodes.BadOutOfService,
        "stalled": StatusCodes.BadDeviceFailure,
        "no_readings": StatusCodes.BadNoCommunication,
        "warming_up": StatusCodes.BadWaitingForInitialData,
        "far_outside_envelope": StatusCodes.BadOutOfRange,
        # With these, `not_running` means that the running tag has failed, not that the plant has stopped.
        "missing": StatusCodes.BadSensorFailure,
        "stale": StatusCodes.BadSensorFailure,
        "not_running": StatusCodes.BadOutOfService,
    },
}
_OTHERWISE = {
    "good": StatusCodes.Good,
    "uncertain": StatusCodes.UncertainSubNormal,
    "bad": StatusCodes.BadSensorFailure,
}


@dataclass(frozen=True)
class Variable:
    """One variable's value. One that is `rated` is part of the estimate, and carries its status."""

    kind: VariantType
    value: object
    rated: bool = True


def variables(signal: Signal) -> dict[str, Variable]:
    """Return a sensor's variables by name. Every sensor has them all, as a later version may need any."""
    estimate = signal.estimate
    reasons = [
        f"{each.code}: {', '.join(each.tags)}" if each.tags else each.code
        for each in (estimate.reasons if estimate else ())
    ]
    return {
        "Value": Variable(VariantType.Double, signal.value),
        "Lower": Variable(VariantType.Double, estimate and estimate.lower),
        "Upper": Variable(VariantType.Double, estimate and estimate.upper),
        "Label": Variable(VariantType.String, signal.label),
        "Class": Variable(VariantType.UInt16, signal.class_number or None),
        "Probability": Variable(VariantType.Double, signal.probability),
        "LimitStatus": Variable(VariantType.UInt16, SIDE_NUMBERS[signal.side]),
        "Quality": Variable(VariantType.String, signal.quality, False),
        "Reasons": Variable(VariantType.String, "; ".join(reasons or signal.codes), False),
        "Limit": Variable(VariantType.Double, estimate and estimate.limit, False),
        "Unit": Variable(VariantType.String, estimate and (estimate.unit or ""), False),
        "Version": Variable(VariantType.UInt32, estimate and estimate.version, False),
        "DataAge": Variable(VariantType.Double, signal.data_age, False),
        "Heartbeat": Variable(VariantType.UInt16, signal.heartbeat, False),
    }


def status_of(signal: Signal) -> int:
    """Return the status code of a sensor's estimate."""
    codes = signal.codes
    found = (status for code, status in _STATUS[signal.quality].items() if code in codes)
    return next(found, _OTHERWISE[signal.quality])


def data_values(signal: Signal) -> dict[str, ua.DataValue]:
    """Return what each variable holds. Only a Bad one is null, and a null one is always Bad."""
    now, status, is_bad = datetime.now(UTC), status_of(signal), signal.quality == "bad"
    values = {}
    for name, variable in variables(signal).items():
        if variable.value is None or (variable.rated and is_bad):
            variant, code = ua.Variant(), status if is_bad else StatusCodes.BadNoData
        else:
            variant, code = (
                ua.Variant(variable.value, variable.kind),
                status if variable.rated else StatusCodes.Good,
            )
        source = signal.estimate.time if signal.estimate and variable.rated else now
        values[name] = ua.DataValue(
            variant, ua.StatusCode(ua.UInt32(code)), cast(ua.DateTime, source), cast(ua.DateTime, now)
        )
    return values
