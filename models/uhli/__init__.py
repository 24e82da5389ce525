"""UHLI, Unsupervised Home Location Inference: LA-EM, INA-EM and HLE, run in each region."""
