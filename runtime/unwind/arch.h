/* All that the unwinder knows about processors. Registers go by their DWARF numbers. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <ucontext.h>

/* What a walk carries from frame to frame. Compilers address realigned frames through `base`. */
struct registers {
	uintptr_t pc, sp, fp, base;
};

/* No page is smaller, so memory that is readable at one address is readable in the whole granule. */
#define ARCH_GRANULE 4096u

/* How many bytes of code the two predicates below look at. */
#define ARCH_CODE_BYTES 8

#if defined(__x86_64__)

enum {
	ARCH_BASE = 3,
	ARCH_FP = 6,
	ARCH_SP = 7,
	ARCH_RETURN = 16,
	ARCH_PC = 16,
	ARCH_REGISTERS = 17
};

#define ARCH_CALL_PUSHES true
/* From the stack pointer in the signal trampoline to the interrupted context. */
#define ARCH_SIGNAL_CONTEXT_OFFSET 0

static inline size_t arch_context_offset(unsigned reg)
{
	static const uint8_t slots[ARCH_REGISTERS] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
	                                              REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
	                                              REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
	return offsetof(ucontext_t, uc_mcontext.gregs) + slots[reg] * sizeof(greg_t);
}

static inline __attribute__((always_inline)) void arch_capture(struct registers *registers)
{
	__asm__ volatile("movq %%rsp, 8(%0); movq %%rbp, 16(%0); movq %%rbx, 24(%0);"
	                 "leaq 0(%%rip), %%rax; movq %%rax, 0(%0)"
	                 :
	                 : "D"(registers)
	                 : "rax", "memory");
}

static inline uintptr_t arch_code_address(uintptr_t return_address)
{
	return return_address;
}

static inline bool arch_ends_with_call(const uint8_t code[ARCH_CODE_BYTES])
{
	const uint8_t *end = code + ARCH_CODE_BYTES;

	for (int length = 2; length <= 7; length++)
		if (end[-length] == 0xff && (end[1 - length] & 0x38) == 0x10)
			return true;
	return end[-5] == 0xe8;
}

static inline bool arch_is_sigreturn(const uint8_t code[ARCH_CODE_BYTES])
{
	/* mov $15, %rax; syscall */
	return memcmp(code, "\x48\xc7\xc0\x0f\0\0\0\x0f", ARCH_CODE_BYTES) == 0;
}

#elif defined(__aarch64__)

enum {
	ARCH_BASE = 19,
	ARCH_FP = 29,
	ARCH_RETURN = 30,
	ARCH_SP = 31,
	ARCH_PC = 32,
	ARCH_REGISTERS = 33
};

#define ARCH_CALL_PUSHES false
#define ARCH_SIGNAL_CONTEXT_OFFSET sizeof(siginfo_t)

static inline size_t arch_context_offset(unsigned reg)
{
	/* sp and pc follow x30. */
	return offsetof(ucontext_t, uc_mcontext.regs) + reg * sizeof(uint64_t);
}

static inline __attribute__((always_inline)) void arch_capture(struct registers *registers)
{
	__asm__ volatile("adr x16, .; mov x17, sp; stp x16, x17, [%0]; stp x29, x19, [%0, 16]"
	                 :
	                 : "r"(registers)
	                 : "x16", "x17", "x30", "memory");
}

/* Strips a pointer authentication code. The hint is XPACLRI, which older processors ignore. */
static inline uintptr_t arch_code_address(uintptr_t return_address)
{
	register uintptr_t link __asm__("x30") = return_address;

	__asm__("hint 7" : "+r"(link));
	return link;
}

static inline bool arch_ends_with_call(const uint8_t code[ARCH_CODE_BYTES])
{
	uint32_t last;

	memcpy(&last, code + 4, sizeof(last));
	/* bl; blr and its authenticating forms */
	return (last & 0xfc000000) == 0x94000000 || (last & 0xfefff000) == 0xd63f0000;
}

static inline bool arch_is_sigreturn(const uint8_t code[ARCH_CODE_BYTES])
{
	/* mov x8, #139; svc #0 */
	return memcmp(code, "\x68\x11\x80\xd2\x01\0\0\xd4", ARCH_CODE_BYTES) == 0;
}

#else
#error "strail unwinds stacks on x86-64 and aarch64 only"
#endif
