#pragma once

#include <stdbool.h>

/* A runtime of LLVM's kind has taken strail as its tool. */
extern bool ompt_is_ours __attribute__((visibility("hidden")));
