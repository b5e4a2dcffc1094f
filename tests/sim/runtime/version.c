#include "runtime.h"

const int runtime_version = CUDART_VERSION;
