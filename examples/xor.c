/* Trains a 2-2-1 network on XOR by the two methods of Wilamowski et al., whose equations are cited.
 * port_xor.py exports the kernels that it calls.
 */
#include "nbtrain.h"

#include <stdio.h>
#include <string.h>

enum { ROWS = 4, INPUTS = 2, WEIGHTS = 9, MAX_ITERATIONS = 5000 };
enum { SAMPLE_WORK = 11 };  /* kernels.sample_work_size(shape) */

static const nb_Layer layers[] = {{INPUTS, NB_LINEAR, 1}, {2, NB_TANH, 1}, {1, NB_TANH, 1}};
static const nb_real inputs[ROWS][INPUTS] = {{-1, -1}, {-1, 1}, {1, -1}, {1, 1}};
static const nb_real targets[ROWS] = {-0.5, 0.5, 0.5, -0.5};
static const nb_real initial_weights[WEIGHTS] = {0.5, 0.25, 0.5, -0.5, 0.5, 0.25, -0.25, 0.5, -0.5};
static const nb_real goal = (nb_real)1e-6;  /* of the sum of squared errors */

/* A network's weights, and its errors linearised there */
typedef struct {
    nb_real weights[WEIGHTS];
    nb_real sse;                      /* EᵀE, eq. 2 */
    nb_real gradient[WEIGHTS];        /* JᵀE */
    nb_real gram[WEIGHTS * WEIGHTS];  /* JᵀJ, which only LM needs */
} Point;

typedef nb_Status SolveStep(const Point *point, nb_real mu, nb_Vector step);

static void linearise_errors(Point *point)
{
    nb_Shape shape = {layers, NB_LEN(layers)};
    nb_ConstVector weights = {point->weights, WEIGHTS};
    nb_real output, unit = 1, row[WEIGHTS], signals[SAMPLE_WORK];
    nb_Vector work = {signals, SAMPLE_WORK};
    point->sse = 0;
    memset(point->gradient, 0, sizeof point->gradient);
    memset(point->gram, 0, sizeof point->gram);
    for (int p = 0; p < ROWS; p++) {
        nb_ConstVector sample = {inputs[p], INPUTS};
        nb_forward_sample(shape, weights, sample, (nb_Vector){&output, 1}, work);
        /* An error of 1 gives this sample's row of J, eq. 3. */
        nb_backprop_sample(shape, weights, (nb_ConstVector){&unit, 1}, (nb_Vector){row, WEIGHTS},
                work);
        nb_real error = output - targets[p];
        point->sse += error * error;
        for (int i = 0; i < WEIGHTS; i++) {
            point->gradient[i] += row[i] * error;
            for (int j = i; j < WEIGHTS; j++) {
                point->gram[i * WEIGHTS + j] += row[i] * row[j];
            }
        }
    }
}

/* Eq. 4: step = -(JᵀJ + mu I)⁻¹ JᵀE */
static nb_Status solve_lm_step(const Point *point, nb_real mu, nb_Vector step)
{
    nb_real descent[WEIGHTS], factor[WEIGHTS * WEIGHTS];
    for (int i = 0; i < WEIGHTS; i++) {
        descent[i] = -point->gradient[i];
    }
    return nb_solve_unblocked((nb_ConstMatrix){point->gram, WEIGHTS, WEIGHTS}, mu,
            (nb_ConstVector){descent, WEIGHTS}, step, (nb_Vector){factor, NB_LEN(factor)});
}

/* Eq. 17, where the one residual is EᵀE, and its Jacobian (eq. 7) is 2 JᵀE */
static nb_Status solve_mlm_step(const Point *point, nb_real mu, nb_Vector step)
{
    nb_real jacobian[WEIGHTS];
    for (int i = 0; i < WEIGHTS; i++) {
        jacobian[i] = 2 * point->gradient[i];
    }
    return nb_mlm_scalar_step((nb_ConstVector){jacobian, WEIGHTS}, point->sse, mu, step);
}

/* Returns 1 if the goal is reached. A step is accepted if it lowers the error. */
static int train_network(const char *name, SolveStep *solve_step)
{
    Point current, trial;
    memcpy(current.weights, initial_weights, sizeof current.weights);
    linearise_errors(&current);
    nb_real mu = (nb_real)0.01;
    int iterations = 0;
    while (current.sse > goal && iterations < MAX_ITERATIONS && mu < (nb_real)1e10) {
        if (solve_step(&current, mu, (nb_Vector){trial.weights, WEIGHTS}) == NB_OK) {
            for (int i = 0; i < WEIGHTS; i++) {
                trial.weights[i] += current.weights[i];
            }
            linearise_errors(&trial);
            if (trial.sse < current.sse) {
                current = trial;
                mu /= 2;
                iterations++;
                continue;
            }
        }
        mu *= 10;
    }
    printf("%-3s %4d iterations, sum of squared errors %.6e\n", name, iterations,
            (double)current.sse);
    return current.sse <= goal;
}

int main(void)
{
    int success_count = train_network("LM", solve_lm_step) + train_network("MLM", solve_mlm_step);
    return success_count != 2;
}
