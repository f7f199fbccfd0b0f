/*
 * gcc calls its hooks where a function's arguments or results are still in their registers. The quick half of a hook
 * uses general registers only; around the slow half all others are saved too.
 */
#ifdef __x86_64__
#include <cet.h>

#define POP_R10 0x5a41
/* x87, SSE, AVX and the upper halves of zmm0 to zmm15: all that can hold an argument or a result. */
#define STATE_COMPONENTS 0x47
#define STATE_BYTES 2752
#define STATE_HEADER 512

.macro function name
	.balign 32
	.type \name, @function
\name:
	.cfi_startproc
.endm

.macro end name
	.cfi_endproc
	.size \name, . - \name
.endm

/* `pushed` is the number of bytes between the hook's return address and the function's. */
.macro hook quick, slow, pushed
	.irp register, rax, rdi, rsi, rdx, rcx, r8, r9, r10, r11
	push %\register
	.cfi_adjust_cfa_offset 8
	.endr
	mov 72(%rsp), %rdi
	lea 88+\pushed(%rsp), %rsi
	call \quick
	test %al, %al
	jz 2f
	.cfi_remember_state
1:	.irp register, r11, r10, r9, r8, rcx, rdx, rsi, rdi, rax
	pop %\register
	.cfi_adjust_cfa_offset -8
	.endr
	ret
	.cfi_restore_state
2:	call hook_has_xsave
	mov %eax, %ecx
	mov 72(%rsp), %rdi
	lea 88+\pushed(%rsp), %rsi
	lea \slow(%rip), %r8
	call call_with_state_saved
	jmp 1b
.endm

	.text
	.globl strail_hook_entry, strail_hook_return

function strail_hook_entry
	_CET_ENDBR
	mov (%rsp), %r11
	cmpw $POP_R10, (%r11)
	je nested_entry
	hook hook_entry_quickly, hook_entry_slowly, 0
end strail_hook_entry

/* A nested function pushes its static chain around the call, which its unwind table does not say; this one does. */
function nested_entry
	.cfi_def_cfa_offset 16
	.cfi_offset rip, -16
	hook hook_entry_quickly, hook_entry_slowly, 8
end nested_entry

function strail_hook_return
	_CET_ENDBR
	hook hook_return_quickly, hook_return_slowly, 0
end strail_hook_return

/* Calls r8 with rdi and rsi. cl tells whether there is xsave. */
function call_with_state_saved
	push %rbp
	.cfi_adjust_cfa_offset 8
	.cfi_offset rbp, -16
	mov %rsp, %rbp
	.cfi_def_cfa_register rbp
	sub $STATE_BYTES, %rsp
	and $-64, %rsp
	test %cl, %cl
	jz 1f
	xor %edx, %edx
	.irp offset, 0, 8, 16, 24, 32, 40, 48, 56
	mov %rdx, STATE_HEADER+\offset(%rsp)
	.endr
	mov $STATE_COMPONENTS, %eax
	xsave64 (%rsp)
	call *%r8
	mov $STATE_COMPONENTS, %eax
	xor %edx, %edx
	xrstor64 (%rsp)
	jmp 2f
1:	fxsave64 (%rsp)
	call *%r8
	fxrstor64 (%rsp)
2:	leave
	.cfi_def_cfa rsp, 8
	.cfi_restore rbp
	ret
end call_with_state_saved
#endif

	.section .note.GNU-stack, "", %progbits
