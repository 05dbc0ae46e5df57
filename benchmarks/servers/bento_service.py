"""The benchmark's model under BentoML. An async endpoint spares it the thread pool."""

import bentoml
import joblib
import numpy as np


@bentoml.service(logging={"access": {"enabled": False}})
class Sensor:
    def __init__(self) -> None:
        self.model = joblib.load("model.joblib")

    @bentoml.api
    async def predict(self, rows: list[list[float]]) -> list[float]:
        return self.model.predict(np.array(rows)).tolist()
