"""Multiplies square matrices held as lists of rows."""

import sys

Matrix = list[list[float]]


def multiply(left: Matrix, right: Matrix) -> Matrix:
    size = len(left)
    columns = [[row[j] for row in right] for j in range(size)]
    product = []
    for row in left:
        results = []
        for column in columns:
            total = 0.0
            for k in range(size):
                total += row[k] * column[k]
            results.append(total)
        product.append(results)
    return product


def main(size: int) -> None:
    matrix = [[(i - j) * (i + j) / size ** 3 for j in range(size)] for i in range(size)]
    cube = multiply(multiply(matrix, matrix), matrix)
    print(f"{cube[size // 2][size // 3]:.9f}")


main(int(sys.argv[1]) if sys.argv[1:] else 300)
