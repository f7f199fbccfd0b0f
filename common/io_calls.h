/* The file functions that the runtime intercepts: name, enum call_role. */
#pragma once

#define IO_CALLS(X)
