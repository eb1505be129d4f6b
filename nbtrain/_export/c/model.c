/* The model that ${name}.h describes: its constants, the arithmetic, and then its functions. */
#include "${name}.h"

#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Without these, GCC leaves the vector lanes idle. They change no result. */
#if defined(__OPTIMIZE__) && !defined(__OPTIMIZE_SIZE__) && !defined(__clang__) && __GNUC__ >= 12 \
        && (defined(__SSE2__) || defined(__ARM_NEON))
#pragma GCC optimize("O3", "no-trapping-math")
#endif

#define NB_BY_REAL(for_double, for_float) for_$real

$type_checks
NB_ASSERT(indices_that_fit_int, $largest_index <= INT_MAX && $largest_index <= PTRDIFF_MAX);

/* ---- The constants ---- */

/* scaled = (raw - center - remainder) * inverse_scale; remainder is the center's rounding error */
typedef struct { $real center, remainder, inverse_scale, scale; } Scaling;

$constants

/* ---- The arithmetic, transpiled from nbtrain's kernels ---- */

$arithmetic

/* ---- The model ---- */

/* `signals` holds the inputs, and then the outputs of each layer. `deltas` has the same layout, for
 * one output's derivatives. A layer receives both at the offset of the previous layer.
 */
static inline void run_layer(const nb_real *w, int fan_in, int neurons, int activation, nb_real gain,
        nb_real *signals)
{
    nb_Vector outputs = {signals + fan_in, neurons};
    for (int i = 0; i < neurons; i++, w += fan_in + 1) {
        nb_real net = w[0];
        for (int j = 0; j < fan_in; j++) {
            net += w[j + 1] * signals[j];
        }
        outputs.at[i] = net;
    }
    nb_activate(activation, gain, outputs);
}

static inline void run_layer_back(const nb_real *w, int fan_in, int neurons, int activation,
        nb_real gain, const nb_real *signals, nb_real *deltas)
{
    nb_ConstVector values = {signals + fan_in, neurons};
    nb_Vector output_deltas = {deltas + fan_in, neurons}, input_deltas = {deltas, fan_in};
    nb_scale_by_slope(activation, gain, values, output_deltas);
    fill(0, input_deltas);
    for (int i = 0; i < neurons; i++, w += fan_in + 1) {
        nb_ConstVector row = {w + 1, fan_in};
        add_scaled(output_deltas.at[i], row, input_deltas);
    }
}

$optional_functions

static inline void accumulate(nb_real factor, const nb_real *values, int count, nb_real *sums)
{
    for (int n = 0; n < count; n++) {
        sums[n] += factor * values[n];
    }
}

static inline void rescale(const Scaling *scalings, int count, const nb_real *raw, nb_real *scaled)
{
    for (int n = 0; n < count; n++) {
        scaled[n] = (raw[n] - scalings[n].center - scalings[n].remainder)
                * scalings[n].inverse_scale;
    }
}

void ${name}_scale_inputs(const $real *x, $real *scaled)
{
    rescale(input_scalings, ${NAME}_INPUTS, x, scaled);$transform_inputs
}

void ${name}_scale_outputs(const $real *y, $real *scaled)
{
    rescale(output_scalings, ${NAME}_OUTPUTS, y, scaled);$transform_outputs
}

void ${name}_predict_with(const $real *weights, const $real *x, $real *y)
{
    nb_real signals[$signals];
    ${name}_scale_inputs(x, signals);
    nb_Vector sums = {y, ${NAME}_OUTPUTS};
    fill(0, sums);
$predict_networks
    for (int c = 0; c < ${NAME}_OUTPUTS; c++) {
        const Scaling *scaling = &output_scalings[c];
        y[c] = scaling->center + (scaling->remainder + scaling->scale * y[c]);
    }$invert_outputs
}

void ${name}_predict(const $real *x, $real *y)
{
    ${name}_predict_with(${name}_weights, x, y);
}

void ${name}_jacobian(const $real *x, $real *slopes)
{
    const nb_real *weights = ${name}_weights;
    nb_real signals[$signals], deltas[$signals];
    ${name}_scale_inputs(x, signals);
    nb_Vector sums = {slopes, ${NAME}_OUTPUTS * ${NAME}_INPUTS};
    fill(0, sums);
$differentiate_networks
    for (int c = 0; c < ${NAME}_OUTPUTS; c++) {
        for (int j = 0; j < ${NAME}_INPUTS; j++) {
            nb_real *slope = &slopes[c * ${NAME}_INPUTS + j];
            *slope = *slope * output_scalings[c].scale * input_scalings[j].inverse_scale;
        }
    }$differentiate_transforms
}

