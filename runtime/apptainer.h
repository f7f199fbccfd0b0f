/* Carries the runtime into Apptainer's and Singularity's containers, where it can be loaded there. */
#pragma once

#include <stdbool.h>

/* At load time. Ends the process if it only exists to show that the runtime loads in an image. */
void apptainer_answer_probe(void);

/*
 * At load time, in the `apptainer` command. Starts that anew without the runtime, which the image would not have, and
 * with mounts that bring it in. Returns only if it cannot.
 */
void apptainer_restart(char **argv, const char *stage, const char *experiment, bool is_task);
