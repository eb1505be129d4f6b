/* Levenberg-Marquardt teaches a 1-5-2 network cos x and sin x, in static buffers. */
#include "nbtrain.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>

enum { ROWS = 63, WEIGHTS = 22, WORK = 2597 };  /* WORK is what nb_lm_work_size gives */

static const nb_Layer layers[] = {{1, NB_LINEAR, 1}, {5, NB_TANH, 1}, {2, NB_LINEAR, 1}};
static const nb_Tiling tiling = {.block = 32, .panel = 4, .padding = 0};

static nb_real weights[WEIGHTS], x[ROWS * 1], y[ROWS * 2], work[WORK];

int main(void)
{
    for (int row = 0; row < ROWS; row++) {
        double angle = -3.14159265 + 0.1 * row;
        x[row] = (nb_real)angle;
        y[2 * row] = (nb_real)cos(angle);
        y[2 * row + 1] = (nb_real)sin(angle);
    }
    uint32_t random = 1;  /* Neurons must start apart. These weights lie between -1 and 1. */
    for (int n = 0; n < WEIGHTS; n++) {
        random = 1664525 * random + 1013904223;
        weights[n] = (nb_real)(random / 2147483648.0 - 1);
    }

    nb_Shape shape = {layers, NB_LEN(layers)};
    nb_LMSettings settings = nb_default_lm_settings;
    nb_StopRules rules = nb_default_stop_rules;
    nb_State state = nb_default_state;
    nb_Iteration history[1];  /* so that each call makes one iteration */
    rules.goal = (nb_real)1e-6;

    nb_Status status;
    do {
        status = nb_lm_train(shape, (nb_Vector){weights, WEIGHTS}, (nb_ConstMatrix){x, ROWS, 1},
                             (nb_ConstMatrix){y, ROWS, 2}, nb_unweighted, nb_unanchored, &settings,
                             &rules, &state, (nb_History){history, 1}, &tiling,
                             (nb_Vector){work, WORK});
        /* Here is the place to feed a watchdog, or to do other work. */
    } while (status == NB_OK);

    printf("%s after %ld iterations, with a mean squared error of %.2e\n", nb_status_name(status),
           (long)state.iterations, (double)(state.sse / state.targets));
    printf("workspace: %ld bytes\n", (long)(nb_lm_work_size(shape, &tiling) * sizeof(nb_real)));
    return status != NB_GOAL;
}
