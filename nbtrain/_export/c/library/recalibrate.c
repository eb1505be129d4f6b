/* Retrains the output layer of an exported model on new samples. Start from a copy.
 *
 * It needs a model of one network and no bypass, exported here as "sensor"; and for its main, a
 * samples.h with the float arrays new_x, new_y, test_x and test_y, in raw units. Then:
 *
 *     make run PROGRAM=recalibrate SOURCES=sensor.c REAL=float
 *
 * The hidden layers stay as they are, so their signals are the inputs of a network with none, whose
 * weights are the last ones of the model. A penalty keeps those near their old values, and Bayesian
 * regularisation decides how near.
 */
#include "nbtrain.h"
#include "samples.h"
#include "sensor.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* The only sizes to adapt: the samples, the last hidden layer, and nb_lm_work_size for the output's */
enum { MOST_ROWS = 64, MOST_HIDDEN = 12, WORK = 768 };

static const nb_Layer layers[] = SENSOR_LAYERS;
static const nb_Shape lower = {layers, NB_LEN(layers) - 1}, upper = {layers + NB_LEN(layers) - 2, 2};
static const nb_Tiling tiling = {.block = 8, .panel = 1, .padding = 0};

static float signals[MOST_ROWS * MOST_HIDDEN], targets[MOST_ROWS * SENSOR_OUTPUTS], work[WORK];

/* Write all the model's weights, for sensor_predict_with, given samples in raw units. */
nb_Status recalibrate(const float *x, const float *y, int rows, float *weights)
{
    nb_int hidden = upper.at[0].neurons, fixed = nb_weight_count(lower);
    nb_Vector room = {work, WORK};
    memcpy(weights, sensor_weights, sizeof sensor_weights);
    if (rows > MOST_ROWS || hidden > MOST_HIDDEN) return NB_BAD_SIZE;

    for (int row = 0; row < rows; row++) {
        float scaled[SENSOR_INPUTS];
        sensor_scale_inputs(x + row * SENSOR_INPUTS, scaled);
        sensor_scale_outputs(y + row * SENSOR_OUTPUTS, targets + row * SENSOR_OUTPUTS);
        nb_Status status = nb_forward(lower, (nb_ConstVector){weights, fixed},
                                      (nb_ConstMatrix){scaled, 1, SENSOR_INPUTS},
                                      (nb_Matrix){signals + row * hidden, 1, hidden}, &tiling, room);
        if (status != NB_OK) return status;
    }

    nb_Vector trained = {weights + fixed, SENSOR_WEIGHTS - fixed};
    nb_ConstVector anchor = {sensor_weights + fixed, trained.len};
    nb_LMSettings settings = nb_default_lm_settings;
    nb_StopRules rules = nb_default_stop_rules;
    nb_State state = nb_default_state;
    nb_Iteration history[1];
    settings.geodesic = 0;  /* a linear layer has no curvature */
    settings.bayes = 1;
    rules.max_iter = 50;
    nb_Status status;
    do {
        status = nb_lm_train(upper, trained, (nb_ConstMatrix){signals, rows, hidden},
                             (nb_ConstMatrix){targets, rows, SENSOR_OUTPUTS}, nb_unweighted, anchor,
                             &settings, &rules, &state, (nb_History){history, 1}, &tiling, room);
    } while (status == NB_OK);
    return status;
}

static double test_error(const float *weights)
{
    float sum = 0;
    for (int row = 0; row < NB_LEN(test_x) / SENSOR_INPUTS; row++) {
        float y[SENSOR_OUTPUTS];
        sensor_predict_with(weights, test_x + row * SENSOR_INPUTS, y);
        for (int c = 0; c < SENSOR_OUTPUTS; c++) {
            float error = y[c] - test_y[row * SENSOR_OUTPUTS + c];
            sum += error * error;
        }
    }
    return (double)sqrtf(sum / NB_LEN(test_y));
}

int main(void)
{
    static float weights[SENSOR_WEIGHTS];
    int rows = NB_LEN(new_x) / SENSOR_INPUTS;
    nb_Status status = recalibrate(new_x, new_y, rows, weights);
    if (status < NB_OK) {
        printf("%s. This needs MOST_ROWS = %d, MOST_HIDDEN = %ld and WORK = %ld.\n",
               nb_status_name(status), rows, (long)upper.at[0].neurons,
               (long)nb_lm_work_size(upper, &tiling));
        return 1;
    }
    printf("Recalibrated on %d samples, in %d bytes of buffers.\n", rows,
           (int)(sizeof signals + sizeof targets + sizeof work + sizeof weights));
    printf("RMSE after the drift: %.3f before, %.3f after\n", test_error(sensor_weights),
           test_error(weights));
    return 0;
}
