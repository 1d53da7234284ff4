/* print_transition FOLDER OP [--json]: what a command prints at its end. */
#include <stdlib.h>

#include "analysis/render/transition.h"

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    if (print_transition(stdout, argv[1], strtoull(argv[2], NULL, 0), 0, argc > 3, false, &error))
        return 0;
    fprintf(stderr, "%s\n", error->message);
    return 1;
}
