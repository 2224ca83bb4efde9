"""The check of each exercise. Working one out by yourself teaches more than reading here."""

from . import applications, building, theory

__all__ = ["applications", "building", "theory"]
