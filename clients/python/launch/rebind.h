/* Redirects the calls that loaded libraries make to functions of other libraries. */
#pragma once

typedef struct {
  const char* name;
  void* function;
} Binding;

/* The list ends with a null name. */
void rebindImports(const Binding* bindings);
