/* CPython's tables of opcodes, which it does not export. Their initializers are not C++. */
#define Py_BUILD_CORE_MODULE 1 /* NOLINT(readability-identifier-naming) */
#define NEED_OPCODE_METADATA
#include <Python.h>

#include <internal/pycore_code.h>
#include <internal/pycore_opcode_metadata.h>
#include <internal/pycore_opcode_utils.h>
