/* The kernels of nbtrain.h in one translation unit, so that the compiler can inline across them. */
#include "nbtrain.h"

#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "The kernels reject bad steps by NaN and infinity: drop -ffast-math, -Ofast or their like."
#endif

#if INT_MAX < INT32_MAX || PTRDIFF_MAX < INT32_MAX
#error "The kernels need a processor of at least 32 bits."
#elif PTRDIFF_MAX < INT64_MAX
#define NB_BY_INTEGER(for_64_bits, for_32_bits) for_32_bits
#else
#define NB_BY_INTEGER(for_64_bits, for_32_bits) for_64_bits
#endif

/* Public functions are inline only here: nbtrain.h makes these their external definitions. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wstatic-in-inline"
#endif

$code
