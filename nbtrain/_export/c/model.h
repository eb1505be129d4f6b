$description
#ifndef NBTRAIN_MODEL_${name}_H
#define NBTRAIN_MODEL_${name}_H

#ifdef __cplusplus
extern "C" {
#endif

#define ${NAME}_INPUTS $inputs
#define ${NAME}_OUTPUTS $outputs
#define ${NAME}_WEIGHTS $weight_count

/* Write the outputs for the inputs x to y. Both are in raw units. */
void ${name}_predict(const $real *x, $real *y);

/* Write the derivative of output c by input j, in raw units, to slopes[c * ${NAME}_INPUTS + j]. */
void ${name}_jacobian(const $real *x, $real *slopes);
$declarations

/* The rest serves recalibration. The networks work in scaled units, and their weights lie one
 * after another. Within each, w[m,i,j] leads to neuron i of layer m from neuron j below, or is the
 * bias if j = 0; j changes fastest, and then i.
 *
$layout
 */
extern const $real ${name}_weights[${NAME}_WEIGHTS];

$layers

/* ${name}_predict, with other weights */
void ${name}_predict_with(const $real *weights, const $real *x, $real *y);

/* From raw units to the networks' */
void ${name}_scale_inputs(const $real *x, $real *scaled);
void ${name}_scale_outputs(const $real *y, $real *scaled);

#ifdef __cplusplus
}
#endif

#endif
