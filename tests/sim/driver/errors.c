#include "sim/errors.h"
#include "sim.h"

static CUresult describe(CUresult code, const char **out, bool as_name)
{
#define AS_ROW(name, runtime_name, text) {CUDA_ERROR_##name, "CUDA_ERROR_" #name, text},
    static const struct {
        CUresult code;
        const char *name, *text;
    } rows[] = {{CUDA_SUCCESS, "CUDA_SUCCESS", "no error"}, SIM_ERRORS(AS_ROW)};

    TRY(PUT(out, NULL));
    for (size_t i = 0; i < COUNT(rows); i++) {
        if (rows[i].code == code)
            return PUT(out, as_name ? rows[i].name : rows[i].text);
    }
    return CUDA_ERROR_INVALID_VALUE;
}

ENTRY(GetErrorName, , 6000, NOTHING, (CUresult code, const char **out), describe(code, out, true));
ENTRY(GetErrorString, , 6000, NOTHING, (CUresult code, const char **out),
      describe(code, out, false));
