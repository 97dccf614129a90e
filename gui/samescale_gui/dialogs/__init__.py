"""Dialogs. Each only collects values."""
