/* Turns a module's call frame information into the rule for leaving the frame at one address. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* "CFA" is the canonical frame address: the caller's stack pointer. */
enum location_kind {
	LOCATION_UNCHANGED,
	LOCATION_UNDEFINED,
	LOCATION_AT_CFA,        /* in memory at CFA + offset */
	LOCATION_IS_CFA,        /* CFA + offset */
	LOCATION_AT_REGISTER,   /* in memory at reg + offset */
	LOCATION_IS_REGISTER,   /* reg + offset */
	LOCATION_AT_EXPRESSION, /* in memory at the result of the expression at function + offset */
	LOCATION_IS_EXPRESSION,
};

/* Where one of the caller's values is found. */
struct location {
	int32_t offset;
	uint8_t kind;
	uint8_t reg;
};

struct row {
	struct location cfa, return_address, fp, base;
};

enum rule_kind {
	RULE_ROW,
	RULE_SIGNAL, /* the trampoline that a signal handler returns to */
	RULE_GUESS,  /* the tables do not cover this code */
};

/* Holds for `size` bytes of code from `start`. */
struct rule {
	uintptr_t start;
	uintptr_t function;
	struct row row;
	uint32_t size;
	uint16_t module_index;
	uint8_t kind;
};

/* Fills all of `rule` but its module from the .eh_frame_hdr mapped at `header`. False if that does not cover `pc`. */
bool cfi_find_rule(uintptr_t header, uintptr_t pc, struct rule *rule);
