// Where code and classes come from, in words that a daemon may learn: the names of files that
// exist, the names of the functions in them, and positions. None of this runs Python code.
#pragma once

#include <string>
#include <vector>

#include "clients/python/vm/cpython.h"

namespace tierup::python {

/// "FILE:LINE NAME", or "[chunk]:LINE" for code that is not from a file.
std::string publicNameOf(const PyCodeObject* code);

/// The file of the module that a class says it is from; empty if there is none.
std::string publicModuleOf(PyTypeObject* type);

/// A way to the function that holds this code: a module's file, and on a second line the members
/// that lead from there. Code that is not from a file has their positions in place of their names.
std::string publicPathOf(const PyFunctionObject* function, const PyCodeObject* code);
/// What a path leads to now, borrowed. Several modules may have one file.
std::vector<PyObject*> followPath(std::string_view path);

/// What a module or a class has under this name, borrowed; null if nothing.
PyObject* memberOf(PyObject* owner, std::string_view name);

/// Takes the next word off a text.
std::string_view takeWord(std::string_view& words, char separator = '\n');
/// 0 if it is none.
uint64_t numberIn(std::string_view word);

/// Whether the definition is in the interpreter's own file, or among its own extension modules.
bool comesWithPython(const PyModuleDef* definition);
/// Whether it is the class of this name in such a module.
bool isStandardType(PyTypeObject* type, std::string_view name);

}  // namespace tierup::python
