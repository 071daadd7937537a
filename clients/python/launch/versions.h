/* The versions of CPython that there is a client for. tierup/__init__.py has them too. */
#pragma once

enum { kOldestMinorVersion = 14, kNewestMinorVersion = 15 };

#define TIERUP_PYTHON_VERSIONS "3.14 or 3.15"
#define TIERUP_UNSUPPORTED_PYTHON \
  "this Python is not a release build of " TIERUP_PYTHON_VERSIONS " with the GIL"
