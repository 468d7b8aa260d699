"""Angles and the rotations that they stand for."""

import math

import numpy as np

from skysift.core.arrays import Floats


def rotation(yaw_deg: float, pitch_deg: float, roll_deg: float) -> Floats:
    """From the camera's forward, right and down to north, east and down."""
    angles = np.radians([yaw_deg, pitch_deg, roll_deg])
    (cy, cp, cr), (sy, sp, sr) = np.cos(angles), np.sin(angles)
    return (
        np.array([[cy, -sy, 0], [sy, cy, 0], [0, 0, 1]])
        @ np.array([[cp, 0, sp], [0, 1, 0], [-sp, 0, cp]])
        @ np.array([[1, 0, 0], [0, cr, -sr], [0, sr, cr]])
    )


def angles_of(matrix: Floats) -> tuple[float, float, float]:
    """Yaw, pitch and roll in degrees. Straight down, where yaw and roll are one turn, roll is 0."""
    level = math.hypot(matrix[0, 0], matrix[1, 0])
    pitch = math.degrees(math.atan2(-matrix[2, 0], level))
    if level < 1e-9:
        return math.degrees(math.atan2(-matrix[0, 1], matrix[1, 1])), pitch, 0.0
    yaw, roll = math.atan2(matrix[1, 0], matrix[0, 0]), math.atan2(matrix[2, 1], matrix[2, 2])
    return math.degrees(yaw), pitch, math.degrees(roll)


def headings_rad(rotations: Floats) -> Floats:
    """For one rotation or many, the compass direction in which the top of the image lies on the ground."""
    return np.arctan2(rotations[..., 1, 1], rotations[..., 0, 1]) - np.pi / 2


def from_airframe(yaw_deg: float, pitch_deg: float, roll_deg: float) -> tuple[float, float, float]:
    """The gimbal angles of a camera that looks down from an aircraft, with the top of its image towards the nose."""
    return angles_of(rotation(yaw_deg, pitch_deg, roll_deg) @ rotation(0, -90, 0))
