/* Each method trains its paper's example, from many starts, and must do as well as in Python.
 *
 * Wilamowski et al. teach a 3-3-1 network parity. Stanevski and Tsvetkov teach a 1-5-2 network
 * cos x and sin x, a layer at a time; their error is half the sum of squares, and ends at 0.066.
 */
#include "nbtrain.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { STARTS = 101, PATTERNS = 8, ANGLES = 63 };

typedef enum { LM, MLM, DFP, BFGS } Method;

static const nb_Tiling tiling = {.block = 16, .panel = 8, .padding = 0};
static nb_real weights[22], work[4096], x[ANGLES], y[2 * ANGLES];
static nb_Iteration history[501];

static nb_Vector random_weights(nb_Shape shape, double range)
{
    static uint32_t random = 1;
    nb_Vector drawn = {weights, nb_weight_count(shape)};
    for (nb_int n = 0; n < drawn.len; n++) {
        random = 1664525 * random + 1013904223;
        weights[n] = (nb_real)(range * (random / 2147483648.0 - 1));
    }
    return drawn;
}

/* The iterations until the sum of squared errors is 0.2 */
static double parity(Method method)
{
    static const nb_Layer layers[] = {{3, NB_LINEAR, 1}, {3, NB_TANH, 1}, {1, NB_TANH, 1}};
    for (int row = 0; row < PATTERNS; row++) {
        y[row] = (nb_real)0.5;
        for (int bit = 0; bit < 3; bit++) {
            x[3 * row + bit] = row >> bit & 1 ? 1 : -1;
            y[row] *= x[3 * row + bit];
        }
    }
    nb_Shape shape = {layers, NB_LEN(layers)};
    nb_ConstMatrix inputs = {x, PATTERNS, 3}, targets = {y, PATTERNS, 1};
    nb_History entries = {history, NB_LEN(history)};
    nb_Vector w = random_weights(shape, 0.5), room = {work, NB_LEN(work)};
    nb_State state = nb_default_state;
    nb_StopRules rules = nb_default_stop_rules;
    rules.goal = (nb_real)(0.2 / PATTERNS);
    rules.max_iter = 500;
    if (method == MLM) {
        nb_mlm_train(shape, w, inputs, targets, nb_unweighted, nb_unanchored,
                     &nb_default_mlm_settings, &rules, &state, entries, &tiling, room);
    } else {
        nb_LMSettings textbook = nb_default_lm_settings;
        textbook.damping = NB_MARQUARDT;
        textbook.geodesic = 0;
        textbook.mu = nb_default_mlm_settings.mu;
        textbook.mu_down = nb_default_mlm_settings.mu_down;
        nb_lm_train(shape, w, inputs, targets, nb_unweighted, nb_unanchored, &textbook, &rules,
                    &state, entries, &tiling, room);
    }
    return state.status == NB_GOAL ? (double)state.iterations : (double)INFINITY;
}

/* The error after 352 line searches: 16 epochs of DFP, or BFGS on the whole network */
static double cos_and_sin(Method method)
{
    static const nb_Layer layers[] = {{1, NB_LINEAR, 1}, {5, NB_LOGISTIC, 1}, {2, NB_LINEAR, 1}};
    for (int row = 0; row < ANGLES; row++) {
        double angle = -3.14159265 + 0.1 * row;
        x[row] = (nb_real)angle;
        y[2 * row] = (nb_real)cos(angle);
        y[2 * row + 1] = (nb_real)sin(angle);
    }
    nb_Shape shape = {layers, NB_LEN(layers)};
    nb_State state = nb_default_state;
    nb_StopRules rules = nb_default_stop_rules;
    nb_SearchSettings settings = nb_default_search_settings;
    settings.line_search = NB_DOUBLING;
    settings.self_scaled = 0;
    settings.layerwise = method == DFP;
    rules.max_iter = method == DFP ? 16 : 352;
    nb_Status status = (method == DFP ? nb_dfp_train : nb_bfgs_train)(
        shape, random_weights(shape, 0.1), (nb_ConstMatrix){x, ANGLES, 1},
        (nb_ConstMatrix){y, ANGLES, 2}, nb_unweighted, nb_unanchored, &settings, &rules, &state,
        (nb_History){history, NB_LEN(history)}, &tiling, (nb_Vector){work, NB_LEN(work)});
    return status > NB_OK ? (double)state.sse / 2 : (double)INFINITY;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static int fails(const char *what, double (*run)(Method), Method method, double limit)
{
    double results[STARTS];
    for (int start = 0; start < STARTS; start++) results[start] = run(method);
    qsort(results, STARTS, sizeof *results, ascending);
    double median = results[STARTS / 2];
    printf("%s%s: %.2g (limit %g)\n", median <= limit ? "" : "FAILED ", what, median, limit);
    return !(median <= limit);
}

int main(void)
{
    printf("Medians of %d starts\n", STARTS);
    int failures = fails("LM, iterations to learn parity", parity, LM, 10);
    failures += fails("MLM, iterations to learn parity", parity, MLM, 45);
    failures += fails("Layer-wise DFP, error on cos and sin", cos_and_sin, DFP, 0.1);
    failures += fails("BFGS, error on cos and sin", cos_and_sin, BFGS, 0.002);
    return failures != 0;
}
