"""The check of each exercise. Working one out by yourself teaches more than reading here."""

from . import applications, building, curved_spaces, multipliers, theory

__all__ = ["applications", "building", "curved_spaces", "multipliers", "theory"]
