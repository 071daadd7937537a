"""Numbers, text and bytes."""

import math


def int_arithmetic(n: int) -> object:
    total = 1
    for i in range(n):
        total = (total * 31 + i // 3 - -i + (+i) ** 2) % 1000003
    return total


def int_bits(n: int) -> object:
    total = 1
    for i in range(n):
        total = ((total << 3) ^ (~i >> 1) | i.bit_length()) & 0xFFFFFF
    return total


def wide_integers(n: int) -> object:
    digest = 1469598103934665603
    for i in range(n):
        digest = ((digest ^ (i & 255)) * 1099511628211) & 0xFFFFFFFFFFFFFFFF
    return digest


def float_arithmetic(n: int) -> object:
    total = 0.5
    for i in range(n):
        total = (total * 0.5 + i / 7 - total ** 2) % 3.0
    return total


def math_functions(n: int) -> object:
    total = 0.0
    for i in range(n):
        total += math.sqrt(i) + math.sin(i) + math.floor(total % 7) + math.gcd(i, 12)
    return total


def number_builtins(n: int) -> object:
    total = 0
    for i in range(n):
        total += min(i, 9) + max(i, 3) + round(i * 0.3) + int(float(i)) + divmod(i, 7)[1]
    return total


def bools(n: int) -> object:
    flag, total = True, 0
    for i in range(n):
        flag = (flag ^ bool(i & 2)) | (i % 5 == 0)
        total += flag
    return total


def complex_numbers(n: int) -> object:
    z = 0j
    for _ in range(n):
        z = z * z + complex(-0.4, 0.3) if abs(z) < 2 else 0j
    return z


def f_strings(n: int) -> object:
    name, total = "a", 0
    for i in range(n):
        total += len(f"{i}:{i * 0.5:.1f}:{name!r}")
    return total


def older_formatting(n: int) -> object:
    total = 0
    for i in range(n):
        total += len("%s-%d" % ("k", i)) + len("{}-{}".format("k", i)) + int(str(i))
    return total


def string_methods(n: int) -> object:
    header, total = " Content-Type: text/html; q=1 ", 0
    for _ in range(n):
        name, _colon, value = header.strip().partition(":")
        total += len(name.lower().replace("-", "_")) + len(value.split(";"))
    return total


def string_characters(n: int) -> object:
    text, total = "naïve → text", 0
    for i in range(n):
        for letter in text[i & 7:]:
            total += ord(letter) if letter in "aeiou" or letter == text[-1] else letter.isalpha()
    return total


def string_appends(n: int) -> object:
    text = ""
    for i in range(n):
        text += chr(97 + i % 26)
        if len(text) > 2000:
            text = text[-3:]
    return text[-3:]


def bytes_methods(n: int) -> object:
    data, total = b"GET /index HTTP/1.1", 0
    for i in range(n):
        total += data[i & 15] + data.find(b" ") + len(data[4:10].decode().encode() + b"!")
    return total


def bytearrays(n: int) -> object:
    buffer = bytearray(64)
    for i in range(n):
        buffer[i & 63] = (buffer[(i + 1) & 63] + i) & 255
        buffer.append(i & 255)
        del buffer[-1]
    return sum(buffer)


def memoryviews(n: int) -> object:
    view, total = memoryview(bytearray(64)), 0
    for i in range(n):
        view[i & 63] = i & 255
        total += view[8:16][i & 7]
    return total
