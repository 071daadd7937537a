/* snprintf and strtod, with the same results, but quick for the usual formats. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

int tierup_format_integer(char* buffer, size_t size, const char* format, long long value);
int tierup_format_float(char* buffer, size_t size, const char* format, double value);
double tierup_parse_float(const char* text, char** end);

#ifdef __cplusplus
}
#endif
