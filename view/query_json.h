/* Writes JSON straight into a string, with its commas. A tree of Jansson values would take most of a query's time. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* `key` is NULL inside an array. */
void put_open(GString *out, const char *key, char bracket);
void put_close(GString *out, char bracket);
void put_null(GString *out, const char *key);
void put_boolean(GString *out, const char *key, bool value);
void put_integer(GString *out, const char *key, int64_t value);

/* Gives null for what is not finite. */
void put_real(GString *out, const char *key, double value, int digits);

/* Takes NULL, and any bytes. */
void put_text(GString *out, const char *key, const char *text);

void put_base64(GString *out, const char *key, const uint8_t *bytes, size_t size);

/* Adds one record to a flat list. */
#define PUT_FLAT(out, ...)                                                                                             \
	put_integers(out, (const int64_t[]){__VA_ARGS__}, G_N_ELEMENTS(((const int64_t[]){__VA_ARGS__})))

/* Takes at least one. */
void put_integers(GString *out, const int64_t *values, size_t count);

/* Takes members or items that were written apart. */
void put_part(GString *out, const GString *part);

/* Takes a list that was filled apart, without its brackets. */
void put_list(GString *out, const char *key, const GString *list);
