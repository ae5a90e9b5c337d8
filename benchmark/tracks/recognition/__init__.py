"""The label of an image, where what went with the label in training no longer does."""
