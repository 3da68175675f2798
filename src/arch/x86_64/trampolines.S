/* The code that patched x86-64 sleds call. The fast trampolines write an event by themselves, while
 * the thread's epoch matches the process's and its block has room. Otherwise they go to
 * trampoline_general, which saves the registers and calls C. */
#include "arch/port.h"
#include "arch/returns.h"
#include "arch/x86_64/assembly.inc"
#include "arch/x86_64/sleds.h"
#include "format/slot.h"

/* At an exit or tail call, a function's unwind rules still say that it keeps its caller's rbp just
 * below the return address. The sled's call has overwritten that, which would crash an unwinder
 * that a signal started, as a profiler's does. So the trampolines' rules skip the function, and
 * RETURN_TO_END puts rbp back for the instruction that follows the sled. */
#define BEGIN_TRAMPOLINE(name) BEGIN_HIDDEN(name); .cfi_adjust_cfa_offset 8

/* Returns by a copy of the return address that is this far below it. */
.macro RETURN_TO_END distance
	mov	%rbp, (%rsp)
	.cfi_remember_state
	lea	-\distance(%rsp), %rsp
	.cfi_adjust_cfa_offset \distance
	ret	$\distance
	.cfi_restore_state
.endm

#define RETURN_COPY 40

/* The fast trampolines change only the flags, which no calling convention keeps across a call. */
.macro SAVE
	mov	%rax, -8(%rsp)
	mov	%rdx, -16(%rsp)
	mov	%rcx, -24(%rsp)
	mov	%rsi, -32(%rsp)
	mov	this_thread@gottpoff(%rip), %rsi
	mov	process_epoch(%rip), %ecx
.endm

.macro RESTORE
	mov	-8(%rsp), %rax
	mov	-16(%rsp), %rdx
	mov	-24(%rsp), %rcx
	mov	-32(%rsp), %rsi
.endm

/* Leaves the slot in rcx, with all but the tag written, and changes rsi. The clock is read before
 * the slot is reserved: if a signal handler comes in between, this event merely looks early, and
 * the packer moves it to the handler's end. */
.macro RESERVE timed
	.if \timed
	rdtsc
	.endif
	mov	$SLOT_SIZE, %ecx
	xadd	%rcx, %fs:THREAD_CURSOR(%rsi)
	test	$BLOCK_ROOM_MASK, %ecx
	jz	.Lgeneral
	lea	8(%rsp), %rsi
	mov	%rsi, (%rcx)
	.if \timed
	mov	%eax, SLOT_TICKS_OFFSET(%rcx)
	mov	%dx, SLOT_TICKS_OFFSET + 4(%rcx)
	.endif
.endm

.macro COMMIT kind_change=0, is_entry=0
	mov	(%rsp), %rax
	.if !\is_entry
	mov	%rax, -RETURN_COPY(%rsp)
	.endif
	mov	-X86_TAG_BEFORE_RETURN(%rax), %eax
	.if \kind_change
	add	$\kind_change, %eax
	.endif
	mov	%eax, SLOT_TAG_OFFSET(%rcx)
.endm

.macro RETURN is_entry=0
	.if \is_entry
	ret
	.else
	RETURN_TO_END RETURN_COPY
	.endif
.endm

.macro RECORD_AND_RETURN timed, is_entry=0
	RESERVE	\timed
	COMMIT	0, \is_entry
	RESTORE
	RETURN	\is_entry
.endm

/* The epochs differ. If that is only because a tail call is being watched, and this event is
 * further up the stack or has another return address, that call is over and the fast path
 * resumes. An awaited result does not concern the events further down the stack. */
.macro END_WATCH resume
	xor	%fs:THREAD_EPOCH(%rsi), %ecx
	lea	8(%rsp), %rax
	cmp	$EPOCH_AWAITING, %ecx
	jne	3f
	cmp	%fs:THREAD_AWAITED_SP(%rsi), %rax
	jb	\resume
3:	cmp	$EPOCH_WATCHING, %ecx
	jne	.Lgeneral
	cmp	%fs:THREAD_WATCH_SP(%rsi), %rax
	jb	.Lgeneral
	ja	2f
	mov	8(%rsp), %rax
	cmp	%fs:THREAD_WATCH_RETURN(%rsi), %rax
	je	.Lgeneral
2:	movq	$0, %fs:THREAD_WATCH_SP(%rsi)
	andl	$~EPOCH_WATCHING, %fs:THREAD_EPOCH(%rsi)
	jmp	\resume
.endm

.macro CHECK_RETURN_ADDRESS scratch=%rdx, is_stub=.Lgeneral, frame=0
	lea	return_stubs(%rip), \scratch
	mov	\frame + 8(%rsp), %rax
	sub	\scratch, %rax
	cmp	$RETURN_STUB_COUNT * RETURN_STUB_SIZE, %rax
	jb	\is_stub
.endm

BEGIN_TRAMPOLINE(trampoline_entry)
	SAVE
.Lentry:
	CHECK_RETURN_ADDRESS
	cmp	%fs:THREAD_EPOCH(%rsi), %ecx
	jne	1f
0:	RECORD_AND_RETURN 1, 1
1:	END_WATCH 0b
END(trampoline_entry)

BEGIN_TRAMPOLINE(trampoline_fast)
	SAVE
	cmp	%fs:THREAD_EPOCH(%rsi), %ecx
	jne	1f
0:	RECORD_AND_RETURN 1
1:	END_WATCH 0b
.Lgeneral:
	RESTORE
	jmp	trampoline_general
END(trampoline_fast)

/* If only the site finds room, the general path records it again, which does no harm. */
BEGIN_TRAMPOLINE(trampoline_site)
	SAVE
	CHECK_RETURN_ADDRESS
	cmp	%fs:THREAD_EPOCH(%rsi), %ecx
	jne	1f
0:	mov	$SLOT_SIZE, %ecx
	xadd	%rcx, %fs:THREAD_CURSOR(%rsi)
	test	$BLOCK_ROOM_MASK, %ecx
	jz	.Lgeneral
	mov	8(%rsp), %rax
	sub	(%rsp), %rax
	mov	%rax, (%rcx)
	COMMIT	TAG_ENTRY_TO_SITE, 1
	RECORD_AND_RETURN 1, 1
1:	END_WATCH 0b
END(trampoline_site)

/* Changes rax, and needs the offset of the thread's variables in `thread`. */
.macro POLL thread, due
	mov	generation_wanted(%rip), %rax
	mov	(%rax), %rax
	cmp	generation_applied(%rip), %rax
	jne	\due
	mov	thread_id_offset(%rip), %rax
	test	%eax, %eax
	jz	3f
	mov	%fs:(%rax), %eax
	cmp	%fs:THREAD_OWNER(\thread), %eax
	jne	\due
3:
.endm

BEGIN_TRAMPOLINE(trampoline_polling)
	SAVE
	POLL	%rsi, .Lgeneral
	jmp	.Lentry
END(trampoline_polling)

/* The recorder has zeroed the block on another core, so each of its lines is a cache miss. */
#define PREFETCH_DISTANCE 1024

/* With no clock to wait for, each instruction counts, so these make do with two registers. The
 * time is stored in one piece, whose last two bytes are zeros of the tag. */
.macro COARSE is_entry, polls, exact
	mov	%rax, -8(%rsp)
	mov	%rcx, -24(%rsp)
	.if \polls
	mov	this_thread@gottpoff(%rip), %rcx
	POLL	%rcx, .Lcoarse_general
	.endif
	.if \is_entry
	CHECK_RETURN_ADDRESS %rcx, .Lcoarse_general
	.endif
	mov	this_thread@gottpoff(%rip), %rax
	mov	process_epoch(%rip), %ecx
	cmp	%fs:THREAD_EPOCH(%rax), %ecx
	jne	2f
	mov	$SLOT_SIZE, %ecx
	xadd	%rcx, %fs:THREAD_CURSOR(%rax)
	test	$BLOCK_ROOM_MASK, %ecx
	jz	.Lcoarse_general
	.if \is_entry
	prefetchw PREFETCH_DISTANCE(%rcx)
	.endif
	lea	8(%rsp), %rax
	mov	%rax, (%rcx)
	mov	coarse_clock(%rip), %rax
	mov	(%rax), %rax
	and	slot_field_mask(%rip), %rax
	jz	1f
	mov	%rax, SLOT_TICKS_OFFSET(%rcx)
0:	COMMIT	0, \is_entry
	mov	-8(%rsp), %rax
	mov	-24(%rsp), %rcx
	RETURN	\is_entry
1:	mov	%rdx, -16(%rsp)
	rdtsc
	mov	%eax, SLOT_TICKS_OFFSET(%rcx)
	mov	%dx, SLOT_TICKS_OFFSET + 4(%rcx)
	mov	-16(%rsp), %rdx
	jmp	0b
2:	mov	-8(%rsp), %rax
	mov	-24(%rsp), %rcx
	jmp	\exact
.endm

BEGIN_TRAMPOLINE(trampoline_coarse_exit)
	COARSE	0, 0, trampoline_fast
.Lcoarse_general:
	mov	-8(%rsp), %rax
	mov	-24(%rsp), %rcx
	jmp	trampoline_general
END(trampoline_coarse_exit)

BEGIN_TRAMPOLINE(trampoline_coarse_entry)
	COARSE	1, 0, trampoline_entry
END(trampoline_coarse_entry)

BEGIN_TRAMPOLINE(trampoline_coarse_polling)
	COARSE	1, 1, trampoline_entry
END(trampoline_coarse_polling)

	.pushsection .rodata
	.p2align 3
slot_field_mask:
	.quad	(1 << 48) - 1
	.popsection

BEGIN_TRAMPOLINE(trampoline_tail)
	SAVE
	cmp	%fs:THREAD_EPOCH(%rsi), %ecx
	jne	1f
	RECORD_AND_RETURN 0
	/* A watched call may end here, and needs a time, so read the clock after all. */
1:	RESTORE
	jmp	trampoline_fast
END(trampoline_tail)

/* The registers that can hold a tail call's target, a bit each, and where they are put. */
#define SCRATCH_REGISTERS 0xfc7
#define SPILLED (-X86_RED_ZONE)

/* Works out where the jump after the sled leads, and records the event if the tail cache and the
 * return stubs have the answer in the first place that they would look. */
BEGIN_TRAMPOLINE(trampoline_tail_computed)
	SAVE
	cmp	%fs:THREAD_EPOCH(%rsi), %ecx
	jne	.Ltail_general
	mov	(%rsp), %rdx
	cmpw	$0xe0ff, (%rdx) /* jmp *%rax */
	je	.Lhave_target
	cmpb	$0xe9, (%rdx)
	jne	.Ldecode_jump
	movslq	1(%rdx), %rax
	lea	5(%rdx,%rax), %rax
.Lhave_target:
	imul	$ADDRESS_HASH, %eax, %ecx
	shr	$32 - TAIL_CACHE_BITS, %ecx
	shl	$5, %ecx
	lea	tail_cache(%rip), %rdx
	cmp	(%rdx,%rcx), %rax
	jne	1f
	RESERVE	0
	COMMIT	TAG_COMPUTED_TO_TAIL
	RESTORE
	RETURN
1:	cmp	8(%rdx,%rcx), %rax
	jne	.Ltail_general
	mov	8(%rsp), %rax
	imul	$ADDRESS_HASH, %eax, %ecx
	shr	$16, %ecx
	lea	return_slots(%rip), %rdx
	cmp	(%rdx,%rcx,8), %rax
	jne	.Ltail_general
	test	%rax, %rax
	jz	.Ltail_general
	lea	return_stubs(%rip), %rdx
	lea	(%rdx,%rcx,RETURN_STUB_SIZE), %rdx
	RESERVE	0
	mov	%rdx, 8(%rsp)
	COMMIT	TAG_COMPUTED_TO_WATCHED
	RESTORE
	RETURN

/* "jmp *%register" and "jmp *displacement(%register or %rip)", perhaps with a REX prefix. */
.Ldecode_jump:
	mov	%rax, SPILLED(%rsp)
	mov	-24(%rsp), %rax
	mov	%rax, SPILLED + 8(%rsp)
	mov	-16(%rsp), %rax
	mov	%rax, SPILLED + 16(%rsp)
	mov	-32(%rsp), %rax
	mov	%rax, SPILLED + 48(%rsp)
	mov	%rdi, SPILLED + 56(%rsp)
	.irp	n, 8, 9, 10, 11
	mov	%r\n, SPILLED + 8 * \n(%rsp)
	.endr
	xor	%ecx, %ecx
	cmpb	$0x41, (%rdx)
	sete	%cl
	add	%rcx, %rdx
	cmpb	$0xff, (%rdx)
	jne	.Ltail_general
	movzbl	1(%rdx), %eax
	cmp	$0x25, %eax
	jne	2f
	movslq	2(%rdx), %rax
	mov	6(%rdx,%rax), %rax
	jmp	.Lhave_target
2:	and	$7, %eax
	lea	(%rax,%rcx,8), %ecx
	mov	$SCRATCH_REGISTERS, %eax
	bt	%ecx, %eax
	jnc	.Ltail_general
	mov	SPILLED(%rsp,%rcx,8), %rax
	movzbl	1(%rdx), %ecx
	shr	$6, %ecx /* the mode: no displacement, 8 bits, 32 bits, or no memory */
	jz	4f
	cmp	$2, %ecx
	ja	.Lhave_target
	movsbq	2(%rdx), %rcx
	jb	3f
	movslq	2(%rdx), %rcx
3:	add	%rcx, %rax
4:	mov	(%rax), %rax
	jmp	.Lhave_target
.Ltail_general:
	RESTORE
	jmp	trampoline_tail_general
END(trampoline_tail_computed)

/* Calls an empty function whose sleds are on. */
.macro PROBE entry, exit
0:	call	1f
	dec	%edi
	jnz	0b
	ret
	.p2align 4
1:	test	$TAG_ENTRY_NUMBER, %rax
	call	\entry
	test	$TAG_ENTRY_NUMBER, %eax
	call	\exit
	ret
.endm

BEGIN_HIDDEN(port_probe)
	test	%sil, %sil
	jnz	2f
	PROBE	trampoline_entry, trampoline_fast
2:	PROBE	trampoline_coarse_entry, trampoline_coarse_exit
END(port_probe)

/* Builds a struct registers and calls `handler`, which uses no vector registers and preserves the
 * callee-saved ones. The stack is realigned, because an event sled may leave it unaligned. Restoring
 * the flags is slow, and only an event or a conditional jump needs them. */
.macro GENERAL handler, skipped=0, keep_flags=1
	.cfi_adjust_cfa_offset \skipped
	.cfi_offset %rip, -8 - \skipped
	.if \keep_flags
	pushfq
	.else
	push	%rax
	.endif
	.cfi_adjust_cfa_offset 8
	sub	$128, %rsp
	.cfi_adjust_cfa_offset 128
	.set	offset, 0
	.irp	register, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
	mov	%\register, offset(%rsp)
	.set	offset, offset + 8
	.endr
	addq	$144, 32(%rsp)
	.cfi_rel_offset %rbx, 24
	.cfi_rel_offset %r12, 96
	mov	%rsp, %rbx
	mov	%rsp, %r12
	.if !\skipped
	/* At an entry the function's rules are right, and an XRay handler may want its frame. */
	mov	136(%rsp), %rax
	mov	-X86_TAG_BEFORE_RETURN(%rax), %eax
	and	$15, %eax
	mov	$ENTRY_TAG_KINDS, %ecx
	bt	%eax, %ecx
	jnc	0f
	sub	$8, %r12
0:
	.endif
	.cfi_def_cfa_register %r12
	mov	%rsp, %rdi
	and	$-16, %rsp
	call	\handler
	mov	%rbx, %rsp
	.cfi_def_cfa_register %rsp
	mov	0(%rsp), %rax
	mov	8(%rsp), %rcx
	mov	16(%rsp), %rdx
	mov	24(%rsp), %rbx
	.cfi_restore %rbx
	mov	96(%rsp), %r12
	.cfi_restore %r12
	mov	136(%rsp), %rsi
	mov	%rsi, 120(%rsp)
	mov	48(%rsp), %rsi
	mov	56(%rsp), %rdi
	mov	64(%rsp), %r8
	mov	72(%rsp), %r9
	mov	80(%rsp), %r10
	mov	88(%rsp), %r11
	add	$128, %rsp
	.cfi_adjust_cfa_offset -128
	.if \keep_flags
	popfq
	.else
	add	$8, %rsp
	.endif
	.cfi_adjust_cfa_offset -8
	.if \skipped
	ret	$\skipped
	.else
	RETURN_TO_END 16
	.endif
.endm

BEGIN_TRAMPOLINE(trampoline_general)
	GENERAL sled_hit
END(trampoline_general)

BEGIN_TRAMPOLINE(trampoline_tail_general)
	GENERAL sled_hit_tail, 0, 0
END(trampoline_tail_general)

.macro MOVE instruction, register, offset, saving
	.if \saving
	\instruction \register, \offset(%rsp)
	.else
	\instruction \offset(%rsp), \register
	.endif
.endm

.macro MOVE_SCRATCH saving
	MOVE	mov, %rax, 0, \saving
	MOVE	mov, %rcx, 8, \saving
	MOVE	mov, %rdx, 16, \saving
	MOVE	mov, %rsi, 48, \saving
	MOVE	mov, %rdi, 56, \saving
	.irp	n, 8, 9, 10, 11
	MOVE	mov, %r\n, 8*\n, \saving
	.endr
.endm

/* The room of a struct registers, without its last member. */
#define CAPTURE_FRAME 136

/* The C function uses no vector register, so the stack need not be aligned. */
.macro CAPTURE handler, is_entry
	sub	$CAPTURE_FRAME, %rsp
	.cfi_adjust_cfa_offset CAPTURE_FRAME
	MOVE_SCRATCH 1
	mov	this_thread@gottpoff(%rip), %rsi
	.if \is_entry
	POLL	%rsi, 1f
	CHECK_RETURN_ADDRESS %rdx, 1f, CAPTURE_FRAME
	.endif
	mov	process_epoch(%rip), %ecx
	cmp	%fs:THREAD_EPOCH(%rsi), %ecx
	jne	1f
	mov	%rsp, %rdi
	mov	CAPTURE_FRAME(%rsp), %rsi
	mov	-X86_TAG_BEFORE_RETURN(%rsi), %esi
	lea	CAPTURE_FRAME + 8(%rsp), %rdx
	call	\handler
	test	%al, %al
	jz	1f
	mov	CAPTURE_FRAME(%rsp), %rax
	mov	%rax, CAPTURE_FRAME - RETURN_COPY(%rsp)
	MOVE_SCRATCH 0
	.cfi_remember_state
	add	$CAPTURE_FRAME, %rsp
	.cfi_adjust_cfa_offset -CAPTURE_FRAME
	RETURN	\is_entry
	.cfi_restore_state
1:	MOVE_SCRATCH 0
	add	$CAPTURE_FRAME, %rsp
	.cfi_adjust_cfa_offset -CAPTURE_FRAME
	jmp	trampoline_general
.endm

BEGIN_TRAMPOLINE(trampoline_arguments)
	CAPTURE	sled_hit_arguments, 1
END(trampoline_arguments)

BEGIN_TRAMPOLINE(trampoline_result)
	CAPTURE	sled_hit_result, 0
END(trampoline_result)

BEGIN_HIDDEN(trampoline_custom)
	GENERAL sled_hit_custom, X86_RED_ZONE
END(trampoline_custom)

BEGIN_HIDDEN(trampoline_typed)
	GENERAL sled_hit_typed, X86_RED_ZONE
END(trampoline_typed)

/* x87, SSE, AVX and the three parts of AVX-512, and the most room that they take. */
#define XSAVE_PARTS 0xe7
#define XSAVE_SIZE 2688
#define XSAVE_HEADER 512

/* The parts that are the upper lanes of vectors 0 to 15, and the x87's stack pointer. */
#define UPPER_LANES 0x44
#define X87_TOP 0x3800

/* Moves every register that can be live while the x87's stack is empty and upper lanes are zero. */
.macro MOVE_VECTORS saving
	.irp	n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
	MOVE	movaps, %xmm\n, 16*\n, \saving
	.endr
	cmpb	$0, x86_has_avx512(%rip)
	je	9f
	.irp	n, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
	MOVE	vmovdqa64, %zmm\n, 64*\n, \saving
	.endr
	.irp	n, 0, 1, 2, 3, 4, 5, 6, 7
	MOVE	kmovq, %k\n, 256+8*\n, \saving
	.endr
9:
.endm

/* xsave takes hundreds of cycles, so plain moves are used when they are enough. */
BEGIN_HIDDEN(port_call_saving_vectors)
	push	%rbp
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset %rbp, 0
	mov	%rsp, %rbp
	.cfi_def_cfa_register %rbp
	sub	$XSAVE_SIZE, %rsp
	and	$-64, %rsp
	mov	%rdi, %r11
	mov	%rsi, %rdi
	cmpb	$0, x86_shows_parts_in_use(%rip)
	je	0f
	fnstsw	%ax
	test	$X87_TOP, %eax
	jnz	0f
	mov	$1, %ecx
	xgetbv
	test	$UPPER_LANES, %eax
	jnz	0f
	MOVE_VECTORS 1
	stmxcsr	XSAVE_HEADER(%rsp)
	call	*%r11
	vzeroupper
	ldmxcsr	XSAVE_HEADER(%rsp)
	MOVE_VECTORS 0
	jmp	2f
0:	cmpb	$0, x86_has_xsave(%rip)
	je	1f
	xor	%edx, %edx
	.irp	word, 0, 1, 2, 3, 4, 5, 6, 7
	mov	%rdx, XSAVE_HEADER + 8 * \word(%rsp)
	.endr
	mov	$XSAVE_PARTS, %eax
	xsave	(%rsp)
	call	*%r11
	xor	%edx, %edx
	mov	$XSAVE_PARTS, %eax
	xrstor	(%rsp)
	jmp	2f
1:	fxsave	(%rsp)
	call	*%r11
	fxrstor	(%rsp)
2:	leave
	.cfi_def_cfa %rsp, 8
	.cfi_restore %rbp
	ret
END(port_call_saving_vectors)
