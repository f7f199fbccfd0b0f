/* --profile is Slurm's own option, and a plugin cannot register it. */
#pragma once

/* From now on the command takes --profile with exactly one of our values for --trace. */
void profile_option_claim(void);
