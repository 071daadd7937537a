"""Renders mirrored spheres, with short-lived vectors and operator methods."""

from __future__ import annotations

import math
import sys


class Vector:
    __slots__ = ("x", "y", "z")

    def __init__(self, x: float, y: float, z: float) -> None:
        self.x, self.y, self.z = x, y, z

    def __add__(self, other: Vector) -> Vector:
        return Vector(self.x + other.x, self.y + other.y, self.z + other.z)

    def __sub__(self, other: Vector) -> Vector:
        return Vector(self.x - other.x, self.y - other.y, self.z - other.z)

    def __mul__(self, factor: float) -> Vector:
        return Vector(self.x * factor, self.y * factor, self.z * factor)

    def dot(self, other: Vector) -> float:
        return self.x * other.x + self.y * other.y + self.z * other.z

    @property
    def unit(self) -> Vector:
        return self * (1.0 / math.sqrt(self.dot(self)))


class Sphere:
    def __init__(self, center: Vector, radius: float) -> None:
        self.center, self.radius = center, radius

    def distance(self, origin: Vector, direction: Vector) -> float:
        offset = self.center - origin
        along = offset.dot(direction)
        depth = self.radius * self.radius - offset.dot(offset) + along * along
        return along - math.sqrt(depth) if depth > 0.0 and along > 0.0 else math.inf


SPHERES = [Sphere(Vector(n % 3 * 2.2 - 2.2, n // 3 * 2.2 - 2.2, 7.0 + n % 2), 1.0)
           for n in range(9)]
LIGHT = Vector(-1.0, 2.0, -3.0).unit


def brightness(origin: Vector, direction: Vector, bounces: int = 3) -> float:
    nearest, hit = math.inf, None
    for sphere in SPHERES:
        distance = sphere.distance(origin, direction)
        if distance < nearest:
            nearest, hit = distance, sphere
    if hit is None or bounces == 0:
        return 0.1
    point = origin + direction * nearest
    normal = (point - hit.center).unit
    mirrored = direction - normal * (2.0 * direction.dot(normal))
    return max(normal.dot(LIGHT), 0.0) + 0.5 * brightness(point, mirrored, bounces - 1)


def main(size: int) -> None:
    eye, total = Vector(0.0, 0.0, 0.0), 0.0
    for row in range(size):
        for column in range(size):
            total += brightness(eye, Vector(column / size - 0.5, row / size - 0.5, 1.0).unit)
    print(f"{total:.6f}")


main(int(sys.argv[1]) if sys.argv[1:] else 420)
