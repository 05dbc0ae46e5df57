"""What one would write by hand: FastAPI around a scikit-learn model, taking rows with named tags."""

import sys

import joblib
import numpy as np
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel

app, model = FastAPI(), joblib.load("model.joblib")
TAGS = [f"tag{at}" for at in range(model.n_features_in_)]


class Rows(BaseModel):
    rows: list[dict[str, float]]


class Predictions(BaseModel):
    predictions: list[float]


@app.post("/predict")
def predict(asked: Rows) -> Predictions:
    inputs = np.array([[row[tag] for tag in TAGS] for row in asked.rows])
    return Predictions(predictions=model.predict(inputs).tolist())


if __name__ == "__main__":
    uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), access_log=False)
