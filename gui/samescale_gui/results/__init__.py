"""The document tree on screen."""
