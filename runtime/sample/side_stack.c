/* Not sigaltstack(): a thread has only one, and that is the program's to set and to see. */
#include "runtime/sample/side_stack.h"

#include "runtime/compiler.h"
#include "runtime/sparse.h"

/* A tick touches a small part of it. */
#define STACK_BYTES (128L << 10)

#define SMALL_STACK_BYTES (1L << 20)
/* For a signal's frame with the largest registers, above a wrapper that is learning its call site. */
#define PADDING_BYTES (32L << 10)

static THREAD_LOCAL char *stack;

void call_on_stack(const void *first, uint64_t second, void (*work)(const void *, uint64_t), void *top);

#if defined(__x86_64__)
#define SWITCH_AND_CALL                                                                                                \
	"push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16\n"                                                   \
	"mov %rsp, %rbp; .cfi_def_cfa_register %rbp\n"                                                                 \
	"mov %rcx, %rsp; call *%rdx\n"                                                                                 \
	"leave; .cfi_def_cfa %rsp, 8\n"
#elif defined(__aarch64__)
#define SWITCH_AND_CALL                                                                                                \
	"stp x29, x30, [sp, -16]!; .cfi_def_cfa_offset 16; .cfi_offset x29, -16; .cfi_offset x30, -8\n"                \
	"mov x29, sp; .cfi_def_cfa_register x29\n"                                                                     \
	"mov sp, x3; blr x2\n"                                                                                         \
	"mov sp, x29; ldp x29, x30, [sp], 16; .cfi_def_cfa sp, 0; .cfi_restore x29; .cfi_restore x30\n"
#endif

__asm__(".pushsection .text; .balign 16; .globl call_on_stack; .hidden call_on_stack; .type call_on_stack, %function\n"
        "call_on_stack: .cfi_startproc\n" SWITCH_AND_CALL "ret; .cfi_endproc\n"
        ".size call_on_stack, . - call_on_stack; .popsection");

void side_stack_run(const void *ucontext, uint64_t cpu_ns, void (*work)(const void *ucontext, uint64_t cpu_ns))
{
	if (!stack)
		stack = sparse_map(STACK_BYTES);
	if (stack)
		call_on_stack(ucontext, cpu_ns, work, stack + STACK_BYTES);
}

void side_stack_free(void)
{
	sparse_unmap(stack, STACK_BYTES);
	stack = NULL;
}

const pthread_attr_t *side_stack_pad(const pthread_attr_t *attributes, pthread_attr_t *copy)
{
	void *low;
	size_t bytes;
	if (!attributes || pthread_attr_getstack(attributes, &low, &bytes) || !bytes || bytes >= SMALL_STACK_BYTES)
		return attributes;
	/* libc keeps the top of the stack, which is 0 unless the program brings the memory. */
	if (low && (uintptr_t)low + bytes)
		return attributes;
	*copy = *attributes;
	return pthread_attr_setstacksize(copy, bytes + PADDING_BYTES) ? attributes : copy;
}
