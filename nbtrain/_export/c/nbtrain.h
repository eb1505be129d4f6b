/* nbtrain's training kernels, transpiled from Python. Its docs/porting.md is the manual.
 * Define NB_FLOAT, in nbtrain.c and wherever this file is included, to compute in float.
 */
#ifndef NBTRAIN_H
#define NBTRAIN_H

#include <stddef.h>

#ifdef NB_FLOAT
#define NB_BY_REAL(for_double, for_float) for_float
#else
#define NB_BY_REAL(for_double, for_float) for_double
#endif

/* With float, functions link under other names, so that mixing the two types fails to link. */
#ifdef NB_FLOAT
$float_names
#endif

#ifdef __cplusplus
extern "C" {
#endif

#define NB_LEN(array) ((nb_int)(sizeof(array) / sizeof(array)[0]))

$types

$declarations

#ifdef __cplusplus
}
#endif

#endif
