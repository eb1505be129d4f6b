const nb_ConstMatrix nb_unweighted = {NULL, 0, 0};
const nb_ConstVector nb_unanchored = {NULL, 0};

const char *nb_status_name(nb_Status status)
{
$status_names
    return "?";
}
