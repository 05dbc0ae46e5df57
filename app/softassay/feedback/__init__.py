"""Lab assays that come back: how the sensor did, its drift and bias, and retraining."""
