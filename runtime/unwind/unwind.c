#include "runtime/unwind/unwind.h"

#include "runtime/unwind/cursor.h"
#include "runtime/unwind/expression.h"
#include "runtime/unwind/rule_cache.h"

#include <stdatomic.h>

/* A frame pointer further than this from sp is taken for an ordinary value. */
#define GUESSED_FRAME_BYTES_MAX (1u << 20)
#define WORD sizeof(uintptr_t)

enum step {
	STEP_DONE,
	STEP_FAILED,
	STEP_AT_FIRST_FRAME
};

static bool follows_call(uintptr_t return_address)
{
	uint8_t code[ARCH_CODE_BYTES];

	return memory_copy(code, return_address - sizeof(code), sizeof(code)) && arch_ends_with_call(code);
}

static bool is_sigreturn(uintptr_t address)
{
	uint8_t code[ARCH_CODE_BYTES];

	return memory_copy(code, address, sizeof(code)) && arch_is_sigreturn(code);
}

/* For code without tables. False if `pc` does not look like code at all. */
static bool improvise_rule(const struct cursor *cursor, uintptr_t pc, struct rule *rule)
{
	*rule = (struct rule){.start = pc, .size = 1, .kind = RULE_GUESS};
	if (is_sigreturn(cursor->registers.pc)) {
		rule->kind = RULE_SIGNAL;
	} else if (modules_is_loader_entry(pc)) {
		rule->kind = RULE_ROW;
		rule->row.return_address.kind = LOCATION_UNDEFINED;
	}
	return rule->kind != RULE_GUESS || cursor->context || follows_call(cursor->registers.pc);
}

static __attribute__((noinline)) bool make_rule(const struct cursor *cursor, uintptr_t pc, uint32_t epoch,
                                                struct rule *rule)
{
	const struct module *module = module_find_checked(pc);
	uintptr_t tables = module ? module_unwind_tables(module) : 0;

	if (!(tables && cfi_find_rule(tables, pc, rule)) && !improvise_rule(cursor, pc, rule))
		return false;
	rule->module_index = module ? module->index : MODULES_MAX;
	/* Generated code is not cached: nothing tells when a library takes its place. */
	if (module)
		rule_cache_put(pc, epoch, rule);
	return true;
}

/* Sets *slot to the address that the value was read from, if it was in memory. */
static bool locate_any(const struct cursor *cursor, uintptr_t function, struct location location, uintptr_t cfa,
                       uintptr_t *value, uintptr_t *slot)
{
	uintptr_t result = cfa;

	if (location.kind == LOCATION_AT_EXPRESSION || location.kind == LOCATION_IS_EXPRESSION) {
		if (!expression_evaluate(function + location.offset, cursor, cfa, &result))
			return false;
	} else if (location.kind == LOCATION_IS_CFA) {
		result += location.offset;
	} else if (location.kind == LOCATION_AT_REGISTER || location.kind == LOCATION_IS_REGISTER) {
		if (!cursor_register(cursor, location.reg, &result))
			return false;
		result += location.offset;
	} else {
		return false;
	}
	if (location.kind != LOCATION_AT_EXPRESSION && location.kind != LOCATION_AT_REGISTER) {
		*value = result;
		return true;
	}
	*slot = result;
	return memory_read_word(cursor->stack, result, value);
}

static inline bool locate(const struct cursor *cursor, const struct rule *rule, struct location location, uintptr_t cfa,
                          uintptr_t *value, uintptr_t *slot)
{
	if (location.kind != LOCATION_AT_CFA)
		return locate_any(cursor, rule->function, location, cfa, value, slot);
	*slot = cfa + location.offset;
	return memory_read_word(cursor->stack, *slot, value);
}

/* In the epilogue of a realigned frame, GCC's rules still go through the frame pointer after it has been popped. */
static bool is_already_restored(const struct cursor *cursor, struct location location, uintptr_t cfa)
{
	return location.kind == LOCATION_AT_REGISTER && location.reg == ARCH_FP &&
	       (cursor->registers.fp < cursor->registers.sp || cursor->registers.fp >= cfa);
}

/* A register that cannot be recovered becomes 0, which matters only if a later frame is based on it. */
static inline uintptr_t recover(const struct cursor *cursor, const struct rule *rule, struct location location,
                                uintptr_t cfa, uintptr_t value)
{
	uintptr_t slot;

	if (location.kind == LOCATION_UNCHANGED || is_already_restored(cursor, location, cfa))
		return value;
	return locate(cursor, rule, location, cfa, &value, &slot) ? value : 0;
}

static inline bool find_cfa(const struct cursor *cursor, const struct rule *rule, uintptr_t *cfa)
{
	struct location location = rule->row.cfa;
	uintptr_t slot;

	if (location.kind != LOCATION_IS_REGISTER || location.reg != ARCH_SP)
		return locate_any(cursor, rule->function, location, 0, cfa, &slot);
	*cfa = cursor->registers.sp + location.offset;
	return true;
}

static inline bool find_return_address(const struct cursor *cursor, const struct rule *rule, uintptr_t cfa,
                                       uintptr_t *pc, uintptr_t *slot)
{
	if (!ARCH_CALL_PUSHES && rule->row.return_address.kind == LOCATION_UNCHANGED)
		return cursor_register(cursor, ARCH_RETURN, pc);
	return locate(cursor, rule, rule->row.return_address, cfa, pc, slot);
}

static inline enum step return_to(struct cursor *cursor, uintptr_t pc, uintptr_t slot, uintptr_t sp)
{
	cursor->registers.pc = arch_code_address(pc);
	cursor->registers.sp = sp;
	cursor->pc_slot = slot;
	cursor->context = 0;
	return STEP_DONE;
}

static inline enum step step_by_row(struct cursor *cursor, const struct rule *rule)
{
	uintptr_t cfa, pc, slot = 0;

	if (rule->row.return_address.kind == LOCATION_UNDEFINED)
		return STEP_AT_FIRST_FRAME;
	if (!find_cfa(cursor, rule, &cfa) || !find_return_address(cursor, rule, cfa, &pc, &slot))
		return STEP_FAILED;
	/* Only an interrupted frame can be empty. Insisting on progress ends the cycles of a corrupt stack. */
	if (cfa < cursor->registers.sp + !cursor->context)
		return STEP_FAILED;

	uintptr_t fp = recover(cursor, rule, rule->row.fp, cfa, cursor->registers.fp);

	cursor->registers.base = recover(cursor, rule, rule->row.base, cfa, cursor->registers.base);
	cursor->registers.fp = fp;
	return return_to(cursor, pc, slot, cfa);
}

static enum step step_out_of_signal(struct cursor *cursor)
{
	struct registers *registers = &cursor->registers;

	cursor->context = registers->sp + ARCH_SIGNAL_CONTEXT_OFFSET;
	cursor->pc_slot = 0;
	if (!cursor_read_saved(cursor, ARCH_PC, &registers->pc) ||
	    !cursor_read_saved(cursor, ARCH_SP, &registers->sp) ||
	    !cursor_read_saved(cursor, ARCH_FP, &registers->fp) ||
	    !cursor_read_saved(cursor, ARCH_BASE, &registers->base))
		return STEP_FAILED;
	/* The handler may have run on an alternate stack. */
	if (!cursor->stack.size)
		cursor->stack = memory_own_stack(registers->sp);
	return STEP_DONE;
}

/* Tries the stack word at `slot` as the return address. */
static bool return_through(struct cursor *cursor, uintptr_t slot)
{
	uintptr_t pc;

	if (!memory_read_word(cursor->stack, slot, &pc) || !follows_call(arch_code_address(pc)))
		return false;
	return_to(cursor, pc, slot, slot + WORD);
	return true;
}

static bool follow_frame_pointer(struct cursor *cursor)
{
	uintptr_t fp = cursor->registers.fp, callers_fp;

	if (fp - cursor->registers.sp > GUESSED_FRAME_BYTES_MAX || !memory_read_word(cursor->stack, fp, &callers_fp) ||
	    !return_through(cursor, fp + WORD))
		return false;
	cursor->registers.fp = callers_fp;
	return true;
}

static bool follow_link_register(struct cursor *cursor)
{
	uintptr_t pc;

	if (!cursor_register(cursor, ARCH_RETURN, &pc) || !follows_call(arch_code_address(pc)))
		return false;
	return_to(cursor, pc, 0, cursor->registers.sp);
	return true;
}

/* Stubs and leaves have no frame; start-up code such as _init only moves sp by a word, to align it. */
static __attribute__((noinline)) enum step step_by_guess(struct cursor *cursor)
{
	uintptr_t sp = cursor->registers.sp;
	bool found;

	if (ARCH_CALL_PUSHES)
		found = (cursor->context && return_through(cursor, sp)) || follow_frame_pointer(cursor) ||
		        return_through(cursor, sp + WORD);
	else
		found = follow_frame_pointer(cursor) || follow_link_register(cursor);
	return found ? STEP_DONE : STEP_FAILED;
}

static inline enum step step(struct cursor *cursor, const struct rule *rule)
{
	if (rule->kind == RULE_ROW)
		return step_by_row(cursor, rule);
	return rule->kind == RULE_SIGNAL ? step_out_of_signal(cursor) : step_by_guess(cursor);
}

static uint32_t walk(struct cursor *cursor, bool skip_first, uintptr_t sp_limit, struct frame *frames, uint32_t max,
                     bool *complete)
{
	uint32_t epoch = atomic_load_explicit(&modules_epoch, memory_order_acquire), count = 0;
	enum step outcome = STEP_DONE;
	struct rule rule = {.size = 0};

	for (; outcome == STEP_DONE && cursor->registers.sp <= sp_limit && count < max; skip_first = false) {
		uintptr_t pc = cursor->registers.pc - !cursor->context;

		if (!rule_cache_get(pc, epoch, &rule) && !make_rule(cursor, pc, epoch, &rule)) {
			outcome = STEP_FAILED;
			break;
		}
		if (!skip_first)
			frames[count++] =
			        (struct frame){pc, cursor->registers.sp, rule.function,
			                       (const uintptr_t *)cursor->pc_slot, module_at(rule.module_index)};
		outcome = step(cursor, &rule);
	}
	*complete = outcome == STEP_AT_FIRST_FRAME || (outcome == STEP_DONE && cursor->registers.sp > sp_limit);
	return count;
}

static uintptr_t saved_register(const void *ucontext, unsigned reg)
{
	return *(const uintptr_t *)((const char *)ucontext + arch_context_offset(reg));
}

__attribute__((noinline)) uint32_t unwind(const void *ucontext, uintptr_t sp_limit, struct frame *frames, uint32_t max,
                                          bool *complete)
{
	struct cursor cursor = {.context = (uintptr_t)ucontext};

	if (ucontext)
		cursor.registers =
		        (struct registers){saved_register(ucontext, ARCH_PC), saved_register(ucontext, ARCH_SP),
		                           saved_register(ucontext, ARCH_FP), saved_register(ucontext, ARCH_BASE)};
	else
		arch_capture(&cursor.registers);
	cursor.stack = memory_own_stack(cursor.registers.sp);
	return walk(&cursor, !ucontext, sp_limit, frames, max, complete);
}
