/* Makes a copy of the runtime stand for the other major version than that of the headers. */
#include "runtime.h"

const int runtime_version = CUDART_VERSION >= 13000 ? 12090 : 13000;
