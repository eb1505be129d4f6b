static inline void apply_softmax(nb_real *outputs)
{
    nb_real sum;
    nb_Vector scratch = {&sum, 1};
    nb_Matrix column = {outputs, ${NAME}_OUTPUTS, 1};
    apply_log_softmax(column, scratch);
    compute_probabilities(as_const_matrix(column), 1, column);
}

static inline void seed_deltas(int c, nb_real *deltas, const nb_real *p)
{
    nb_Matrix column = {deltas, ${NAME}_OUTPUTS, 1};
    for (int i = 0; i < ${NAME}_OUTPUTS; i++) {
        deltas[i] = p[i];
    }
    seed_class(c, p[c], 0, column);
}

int ${name}_classify(const $real *x)
{
    nb_real p[${NAME}_OUTPUTS];
    int best = 0;
    ${name}_predict(x, p);
    for (int c = 1; c < ${NAME}_OUTPUTS; c++) {
        best = p[c] > p[best] ? c : best;
    }
    return isnan(p[best]) ? -1 : best;
}
