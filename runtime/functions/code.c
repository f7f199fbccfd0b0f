#include "runtime/functions/code.h"

#include "runtime/functions/hooks.h"
#include "runtime/unwind/cfi.h"
#include "runtime/unwind/memory.h"
#include "runtime/unwind/modules.h"
#include "runtime/unwind/rule_cache.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Reading the tables takes system calls, so this shares the unwinder's cache. */
uintptr_t code_function_start(uintptr_t pc)
{
	uint32_t epoch = modules_epoch;
	struct rule rule;
	if (rule_cache_get(pc, epoch, &rule))
		return rule.function ? rule.function : pc;
	const struct module *module = module_find(pc);
	uintptr_t tables = module ? module_unwind_tables(module) : 0;
	if (!tables || !cfi_find_rule(tables, pc, &rule))
		return pc;
	rule.module_index = module->index;
	rule_cache_put(pc, epoch, &rule);
	return rule.function;
}

uintptr_t code_entry_start(uintptr_t address)
{
	uintptr_t start = code_function_start(address);
	return code_is_entry(address, start) ? start : address;
}

#ifdef __x86_64__
enum {
	OPCODE_CALL = 0xe8,
	OPCODE_TEST_EAX = 0xa9, /* as long as the call, and changes only the flags, as any call may */
};

struct __attribute__((packed)) call {
	uint8_t opcode;
	int32_t distance;
};

/* Unlike mprotect(), this never makes code writable, and needs no lock. */
static bool write_code(uintptr_t address, uint8_t byte)
{
	long fd = syscall(SYS_openat, AT_FDCWD, "/proc/self/mem", O_WRONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	bool written = syscall(SYS_pwrite64, fd, &byte, 1, address) == 1;
	syscall(SYS_close, fd);
	return written;
}

/* Only one byte changes, so any other thread runs either the whole old instruction or the whole new one. */
bool code_silence_call(uintptr_t pc)
{
	struct call call;
	uint64_t mark;
	uintptr_t address = pc - sizeof(call);
	/* A hook that was jumped to, not called, returns to after the call of the function itself. */
	if (!memory_copy(&call, address, sizeof(call)) ||
	    !memory_copy(&mark, pc + call.distance - sizeof(mark), sizeof(mark)) || mark != STUB_MARK)
		return false;
	return call.opcode == OPCODE_TEST_EAX || (call.opcode == OPCODE_CALL && write_code(address, OPCODE_TEST_EAX));
}
#else
bool code_silence_call(uintptr_t pc)
{
	(void)pc;
	return false;
}
#endif
