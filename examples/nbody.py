"""The Sun and the four giant planets under gravity. Prints the energy before and after.

Usage: nbody.py [STEPS]
"""

import math
import sys

SUN_MASS = 4 * math.pi * math.pi


class Body:
    """On a circular, slightly tilted orbit. Units: AU, years, solar masses."""

    def __init__(self, mass: float, radius: float, angle: float, tilt: float) -> None:
        speed = math.sqrt(SUN_MASS / radius) if radius else 0.0
        self.mass = mass * SUN_MASS
        self.x, self.y, self.z = radius * math.cos(angle), radius * math.sin(angle), radius * tilt
        self.vx, self.vy, self.vz = -speed * math.sin(angle), speed * math.cos(angle), 0.0


def energy(bodies: list[Body]) -> float:
    total = 0.0
    for i, a in enumerate(bodies):
        total += 0.5 * a.mass * (a.vx * a.vx + a.vy * a.vy + a.vz * a.vz)
        for b in bodies[i + 1:]:
            total -= a.mass * b.mass / math.dist((a.x, a.y, a.z), (b.x, b.y, b.z))
    return total


def advance(bodies: list[Body], dt: float) -> None:
    count = len(bodies)
    for i in range(count):
        a = bodies[i]
        for j in range(i + 1, count):
            b = bodies[j]
            dx, dy, dz = a.x - b.x, a.y - b.y, a.z - b.z
            squared = dx * dx + dy * dy + dz * dz
            pull = dt / (squared * math.sqrt(squared))
            a.vx -= dx * b.mass * pull
            a.vy -= dy * b.mass * pull
            a.vz -= dz * b.mass * pull
            b.vx += dx * a.mass * pull
            b.vy += dy * a.mass * pull
            b.vz += dz * a.mass * pull
    for body in bodies:
        body.x += dt * body.vx
        body.y += dt * body.vy
        body.z += dt * body.vz


def main(steps: int) -> None:
    bodies = [
        Body(1.0, 0.0, 0.0, 0.0),
        Body(9.548e-4, 5.203, 0.6, 0.023),
        Body(2.859e-4, 9.537, 2.9, 0.043),
        Body(4.366e-5, 19.19, 4.1, 0.013),
        Body(5.151e-5, 30.07, 5.3, 0.031),
    ]
    print(f"{energy(bodies):.9f}")
    for _ in range(steps):
        advance(bodies, 0.01)
    print(f"{energy(bodies):.9f}")


main(int(sys.argv[1]) if sys.argv[1:] else 400_000)
