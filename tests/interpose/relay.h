/* A library between the shim and the driver. It exports every hooked name and passes the call on,
 * except that it hands those of one function to a receiver. */
#ifndef TESTS_INTERPOSE_RELAY_H
#define TESTS_INTERPOSE_RELAY_H

#include <stdint.h>

/* Enough for the longest argument list, and for a 64-byte structure passed on the stack. */
enum {
    WORDS = 14
};
#define EACH_WORD(X) \
    X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7), X(8), X(9), X(10), X(11), X(12), X(13)
#define AS_PARAMETER(index) uintptr_t word##index
#define AS_ARGUMENT(index) word##index
typedef int any_function(EACH_WORD(AS_PARAMETER));

void relay_divert(const char *symbol, void *receiver);

#endif
