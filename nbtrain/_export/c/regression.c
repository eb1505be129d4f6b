static inline void seed_deltas(int c, nb_real *deltas)
{
    for (int i = 0; i < ${NAME}_OUTPUTS; i++) {
        deltas[i] = i == c ? R(1.0) : R(0.0);
    }
}
