"""The form that describes the model."""
