"""Counts primes with the sieve of Eratosthenes."""

import sys


def count_primes(limit: int) -> int:
    is_prime = [True] * limit
    count = 0
    for candidate in range(2, limit):
        if is_prime[candidate]:
            count += 1
            for multiple in range(candidate * candidate, limit, candidate):
                is_prime[multiple] = False
    return count


rounds = int(sys.argv[1]) if sys.argv[1:] else 200
print(sum(count_primes(100_000 + extra) for extra in range(rounds)))
