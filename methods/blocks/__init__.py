"""The scaler, networks, losses and training loop that all methods share."""
