#pragma once

#include "merge/run_record.h"

/*
 * Writes a converted run's profile and trace into the new directory `directory`, durably. Returns its object for the
 * manifest, where it will be called `name`, and appends its losses.
 */
json_t *run_write(const struct run *run, const char *name, const char *directory, const char *raw_directory,
                  struct names *names, json_t *losses, GError **error);
