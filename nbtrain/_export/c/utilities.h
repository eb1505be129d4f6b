extern const nb_ConstMatrix nb_unweighted;  /* for `omega`: every error weight is 1 */
extern const nb_ConstVector nb_unanchored;  /* for `anchor`: the penalty is centred on 0 */

/* "GOAL" for NB_GOAL, and so on */
const char *nb_status_name(nb_Status status);
