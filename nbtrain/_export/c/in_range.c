int ${name}_in_range(const $real *x)
{
    for (int j = 0; j < ${NAME}_INPUTS; j++) {
        if (!(x[j] >= input_range[j][0] && x[j] <= input_range[j][1])) {
            return 0;
        }
    }
    return 1;
}
