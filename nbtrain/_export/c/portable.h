/* These replace functions that exist in Python only to vectorise. */
#define nb_exp NB_BY_REAL(exp, expf)
#define nb_tanh NB_BY_REAL(tanh, tanhf)
#define log_1p NB_BY_REAL(log1p, log1pf)
#define INLINED inline

static inline nb_real dot(nb_ConstVector a, nb_ConstVector b)
{
    nb_real sum = 0;
    for (nb_int n = 0; n < b.len; n++) {
        sum += a.at[n] * b.at[n];
    }
    return sum;
}
