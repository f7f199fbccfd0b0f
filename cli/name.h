/* Demangled C++ names, made short enough for a table. Both functions take a clean text and return a new string. */
#pragma once

/* Leaves out the parameter lists. */
char *name_without_parameters(const char *name);

/* Gives up template arguments, then outer scopes, then the middle, until the name fits. */
char *name_shorten(const char *name, int width);
