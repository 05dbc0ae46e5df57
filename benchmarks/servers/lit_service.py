"""The benchmark's model under LitServe."""

import sys

import joblib
import litserve
import numpy as np


class Sensor(litserve.LitAPI):
    def setup(self, _device: str) -> None:
        self.model = joblib.load("model.joblib")

    def predict(self, request: dict[str, list[list[float]]]) -> list[float]:
        return self.model.predict(np.array(request["rows"])).tolist()


if __name__ == "__main__":
    server = litserve.LitServer(Sensor(), accelerator="cpu")
    server.run(host="127.0.0.1", port=int(sys.argv[1]), log_level="warning", generate_client_file=False)
