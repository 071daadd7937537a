// CPython's headers, the internal ones too.
#pragma once

#define Py_BUILD_CORE_MODULE 1  // NOLINT(readability-identifier-naming)
#include <Python.h>

#include <internal/pycore_audit.h>
#include <internal/pycore_call.h>
#include <internal/pycore_ceval.h>
#include <internal/pycore_dict.h>
#include <internal/pycore_frame.h>
#include <internal/pycore_function.h>
#include <internal/pycore_genobject.h>
#include <internal/pycore_interpframe.h>
#include <internal/pycore_interpolation.h>
#include <internal/pycore_intrinsics.h>
#include <internal/pycore_list.h>
#include <internal/pycore_long.h>
#include <internal/pycore_moduleobject.h>
#include <internal/pycore_object.h>
#include <internal/pycore_obmalloc.h>
#include <internal/pycore_opcode_utils.h>
#include <internal/pycore_pyerrors.h>
#include <internal/pycore_range.h>
#include <internal/pycore_runtime.h>
#include <internal/pycore_setobject.h>
#include <internal/pycore_template.h>
#include <internal/pycore_tuple.h>
#include <internal/pycore_unicodeobject.h>
#include <opcode.h>

#if PY_MINOR_VERSION < 14 || PY_MINOR_VERSION > 15 || defined(Py_GIL_DISABLED) || defined(Py_DEBUG)
#error "the client mirrors the release builds of CPython 3.14 and 3.15, with the GIL"
#endif
