#include "runtime/unwind/expression.h"

#include "runtime/unwind/reader.h"

#define DEPTH_MAX 8
#define LENGTH_MAX 256

enum {
	OP_CONST1U = 0x08,
	OP_CONST8S = 0x0f,
	OP_CONSTU = 0x10,
	OP_CONSTS = 0x11,
	OP_DUP = 0x12,
	OP_DROP = 0x13,
	OP_AND = 0x1a,
	OP_MINUS = 0x1c,
	OP_MUL = 0x1e,
	OP_OR = 0x21,
	OP_PLUS = 0x22,
	OP_PLUS_UCONST = 0x23,
	OP_SHL = 0x24,
	OP_SHR = 0x25,
	OP_XOR = 0x27,
	OP_EQ = 0x29,
	OP_GE = 0x2a,
	OP_GT = 0x2b,
	OP_LE = 0x2c,
	OP_LT = 0x2d,
	OP_NE = 0x2e,
	OP_LIT0 = 0x30,
	OP_BREGX = 0x92,
	OP_NOP = 0x96,
};

/* Every kind of failure ends up in reader.failed. */
struct evaluation {
	struct reader reader;
	const struct cursor *cursor;
	uintptr_t stack[DEPTH_MAX];
	unsigned depth;
};

static void push(struct evaluation *state, uintptr_t value)
{
	if (state->depth < DEPTH_MAX)
		state->stack[state->depth++] = value;
	else
		state->reader.failed = true;
}

static uintptr_t pop(struct evaluation *state)
{
	if (state->depth)
		return state->stack[--state->depth];
	state->reader.failed = true;
	return 0;
}

static uintptr_t combine(struct evaluation *state, uint8_t op)
{
	uintptr_t right = pop(state), left = pop(state);

	switch (op) {
	case OP_AND:
		return left & right;
	case OP_MINUS:
		return left - right;
	case OP_MUL:
		return left * right;
	case OP_OR:
		return left | right;
	case OP_PLUS:
		return left + right;
	case OP_SHL:
		return right < 64 ? left << right : 0;
	case OP_SHR:
		return right < 64 ? left >> right : 0;
	case OP_XOR:
		return left ^ right;
	case OP_EQ:
		return left == right;
	case OP_GE:
		return (intptr_t)left >= (intptr_t)right;
	case OP_GT:
		return (intptr_t)left > (intptr_t)right;
	case OP_LE:
		return (intptr_t)left <= (intptr_t)right;
	case OP_LT:
		return (intptr_t)left < (intptr_t)right;
	case OP_NE:
		return left != right;
	default:
		state->reader.failed = true;
		return 0;
	}
}

static uintptr_t register_plus_offset(struct evaluation *state, uint64_t reg)
{
	uintptr_t value = 0;

	state->reader.failed |= !cursor_register(state->cursor, reg, &value);
	return value + read_sleb(&state->reader);
}

static uintptr_t load(struct evaluation *state)
{
	uintptr_t address = pop(state), value = 0;

	state->reader.failed |= !memory_read_word(state->cursor->stack, address, &value);
	return value;
}

static uintptr_t compute(struct evaluation *state, uint8_t op)
{
	struct reader *reader = &state->reader;

	if (op >= OP_LIT0 && op < OP_LIT0 + 32)
		return op - OP_LIT0;
	if (op >= OP_BREG0 && op < OP_BREG0 + 32)
		return register_plus_offset(state, op - OP_BREG0);
	if (op >= OP_CONST1U && op <= OP_CONST8S) {
		unsigned bytes = 1u << (op - OP_CONST1U) / 2;

		return op & 1 ? (uint64_t)read_signed(reader, bytes) : read_unsigned(reader, bytes);
	}
	switch (op) {
	case OP_BREGX:
		return register_plus_offset(state, read_uleb(reader));
	case OP_CONSTU:
		return read_uleb(reader);
	case OP_CONSTS:
		return read_sleb(reader);
	case OP_PLUS_UCONST:
		return pop(state) + read_uleb(reader);
	case OP_DEREF:
		return load(state);
	default:
		return combine(state, op);
	}
}

static void execute(struct evaluation *state, uint8_t op)
{
	if (op == OP_DROP) {
		pop(state);
	} else if (op == OP_DUP) {
		uintptr_t top = pop(state);

		push(state, top);
		push(state, top);
	} else if (op != OP_NOP) {
		push(state, compute(state, op));
	}
}

bool expression_evaluate(uintptr_t address, const struct cursor *cursor, uintptr_t cfa, uintptr_t *result)
{
	struct evaluation state = {.cursor = cursor, .stack = {cfa}, .depth = 1};

	reader_init(&state.reader, address);

	uint64_t length = read_uleb(&state.reader);
	uintptr_t end = state.reader.at + length;

	if (length > LENGTH_MAX)
		return false;
	while (state.reader.at < end && !state.reader.failed)
		execute(&state, read_byte(&state.reader));
	*result = pop(&state);
	return !state.reader.failed;
}
