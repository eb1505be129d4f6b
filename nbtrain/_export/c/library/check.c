/* Compares every public kernel with its Python original, on the calls in vectors.h. */
#include "nbtrain.h"

#include <math.h>
#include <stdio.h>

/* Of a number, or of an array's largest. Float's allows for three iterations of a trainer. */
#define TOLERANCE NB_BY_REAL(1e-10, 1e-3)

/* The NAN and INFINITY among the doubles of vectors.h are floats. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wdouble-promotion"
#endif

static const char *kernel;
static int calls, failures;
static double worst;

static void compare(const char *name, long index, double actual, double expected, double size)
{
    if (actual == expected || (isnan(actual) && isnan(expected))) return;
    double error = fabs(actual - expected) / size;
    if (error > worst) worst = error;
    if (!(error <= TOLERANCE)) {
        printf("FAILED %s: %s, item %ld, is %.17g, not %.17g\n",
               kernel, name, index, actual, expected);
        failures++;
    }
}

static void expect_real(const char *name, nb_real actual, double expected)
{
    compare(name, 0, (double)actual, expected, fabs(expected));
}

static void expect_reals(const char *name, const nb_real *actual, const double *expected, long count)
{
    double size = 0;
    for (long n = 0; n < count; n++) size = fmax(size, fabs(expected[n]));
    for (long n = 0; n < count; n++) compare(name, n, (double)actual[n], expected[n], size);
}

static void expect_integer(const char *name, nb_int actual, long expected)
{
    compare(name, 0, (double)actual, (double)expected, 0);
}

/* So that a kernel which reads its workspace before writing it fails */
static void fill_with_nan(nb_real *work, long count)
{
    for (long n = 0; n < count; n++) work[n] = (nb_real)NAN;
}

static void run_check(const char *name, void (*check)(void))
{
    kernel = name;
    calls++;
    check();
}

#include "vectors.h"

int main(void)
{
    run_all();
    printf("%d calls in %s: %d failures. The worst relative difference from Python is %.1e.\n",
           calls, NB_BY_REAL("double", "float"), failures, worst);
    return failures != 0;
}
