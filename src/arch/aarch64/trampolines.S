#include "arch/aarch64/sleds.h"
#include "arch/returns.h"
#include "assembly.inc"
#include "format/slot.h"

/* A sled calls with its function's return address in x17. An unwinder has to give that function
 * its x30 back, so these frames name the sled's address in the column of x16. */
#define BEGIN_FROM_SLED(name) .p2align 6; BEGIN_HIDDEN(name); \
	.cfi_return_column x16; .cfi_register x16, x30; .cfi_register x30, x17

.macro RETURN_TO_SLED
	mov	x16, x30
	mov	x30, x17
	.cfi_same_value x16
	ret	x16
.endm

#define SAVED_SIZE 32

/* The fast trampolines change x16 and the flags. This leaves the thread's address in x16, the
 * process's epoch in w0 and the thread's in w1. */
.macro SAVE
	stp	x0, x1, [sp, #-SAVED_SIZE]!
	.cfi_adjust_cfa_offset SAVED_SIZE
	stp	x2, x3, [sp, #16]
	mrs	x16, tpidr_el0
	adrp	x1, :gottprel:this_thread
	ldr	x1, [x1, #:gottprel_lo12:this_thread]
	adrp	x0, process_epoch
	add	x16, x16, x1
	ldr	w0, [x0, #:lo12:process_epoch]
	ldr	w1, [x16, #THREAD_EPOCH]
.endm

.macro RESTORE
	ldp	x2, x3, [sp, #16]
	ldp	x0, x1, [sp], #SAVED_SIZE
	.cfi_adjust_cfa_offset -SAVED_SIZE
.endm

/* The same as port_stack_pointer. */
.macro STACK_POINTER to
	add	\to, sp, #SAVED_SIZE - 8
.endm

/* Taking a signal fails the exclusive store, so a handler's calls nest safely. The clock is read
 * first: if a handler comes in between, this event merely looks early, and the packer moves it. */
.macro RECORD timed
	.if \timed
	mrs	x2, cntvct_el0
	.else
	mov	x2, #0
	.endif
9:	ldxr	x0, [x16, #THREAD_CURSOR]
	add	x1, x0, #SLOT_SIZE
	stxr	w3, x1, [x16, #THREAD_CURSOR]
	cbnz	w3, 9b
	tst	x0, #BLOCK_ROOM_MASK
	b.eq	.Lgeneral
	STACK_POINTER x1
	ldur	w3, [x30, #-A64_TAG_BEFORE_RETURN]
	bfi	x1, x2, #8 * SLOT_TICKS_OFFSET, #16
	lsr	x2, x2, #16
	str	x1, [x0]
	str	w2, [x0, #8]
	add	x0, x0, #SLOT_TAG_OFFSET
	stlr	w3, [x0]
.endm

.macro FINISH
	.cfi_remember_state
	RESTORE
	RETURN_TO_SLED
	.cfi_restore_state
	.cfi_def_cfa_offset SAVED_SIZE
.endm

/* The epochs differ. If that is only because a tail call is being watched, and this event is
 * further up the stack or has another return address, that call is over and the fast path
 * resumes. */
.macro END_WATCH resume
	orr	w2, w0, #EPOCH_WATCHING
	cmp	w2, w1
	b.ne	.Lgeneral
	STACK_POINTER x1
	ldp	x2, x3, [x16, #THREAD_WATCH_SP]
	cmp	x1, x2
	b.lo	.Lgeneral
	ccmp	x17, x3, #0, eq
	b.eq	.Lgeneral
	str	xzr, [x16, #THREAD_WATCH_SP]
	ldr	w1, [x16, #THREAD_EPOCH]
	and	w1, w1, #~EPOCH_WATCHING
	str	w1, [x16, #THREAD_EPOCH]
	b	\resume
.endm

BEGIN_FROM_SLED(trampoline_fast)
	SAVE
	cmp	w0, w1
	b.ne	1f
0:	RECORD	1
	FINISH
1:	END_WATCH 0b
.Lgeneral:
	RESTORE
	b	trampoline_general
END(trampoline_fast)

BEGIN_FROM_SLED(trampoline_tail)
	SAVE
	cmp	w0, w1
	b.ne	1f
	RECORD	0
	FINISH
	/* A watched call may end here, and needs a time, so read the clock after all. */
1:	END_WATCH .Ltimed_tail
.Ltimed_tail:
	RECORD	1
	FINISH
END(trampoline_tail)

BEGIN_FROM_SLED(trampoline_entry)
	SAVE
	adrp	x2, return_stubs
	add	x2, x2, #:lo12:return_stubs
	sub	x2, x17, x2
	cmp	x2, #RETURN_STUB_COUNT * RETURN_STUB_SIZE
	b.lo	.Lgeneral
	cmp	w0, w1
	b.ne	1f
0:	RECORD	1
	FINISH
1:	END_WATCH 0b
END(trampoline_entry)

BEGIN_FROM_SLED(trampoline_tail_computed)
	b	trampoline_general
END(trampoline_tail_computed)

/* A struct registers, then the copies that the handler cannot change. */
#define KEPT_SCRATCH REGISTERS_SIZE
#define GENERAL_SIZE (REGISTERS_SIZE + 16)

.macro LOW_REGISTERS operation
	\operation x0, x1, [sp, #REGISTER(0)]
	\operation x2, x3, [sp, #REGISTER(2)]
	\operation x4, x5, [sp, #REGISTER(4)]
	\operation x6, x7, [sp, #REGISTER(6)]
	\operation x8, x9, [sp, #REGISTER(8)]
	\operation x10, x11, [sp, #REGISTER(10)]
	\operation x12, x13, [sp, #REGISTER(12)]
	\operation x14, x15, [sp, #REGISTER(14)]
	\operation x18, x19, [sp, #REGISTER(18)]
	\operation x16, x17, [sp, #KEPT_SCRATCH]
.endm

.macro SAVE_ALL
	sub	sp, sp, #GENERAL_SIZE
	.cfi_adjust_cfa_offset GENERAL_SIZE
	LOW_REGISTERS stp
	stp	x16, x17, [sp, #REGISTER(16)]
	add	x0, sp, #GENERAL_SIZE
	stp	x30, x0, [sp, #REGISTER(30)]
	mrs	x0, nzcv
	stp	x0, x30, [sp, #REGISTERS_FLAGS]
	mov	x0, sp
.endm

.macro RESTORE_ALL
	ldp	x0, x30, [sp, #REGISTERS_FLAGS]
	msr	nzcv, x0
	LOW_REGISTERS ldp
.endm

.macro POP_FRAME
	add	sp, sp, #GENERAL_SIZE
	.cfi_adjust_cfa_offset -GENERAL_SIZE
.endm

BEGIN_FROM_SLED(trampoline_general)
	SAVE_ALL
	.cfi_rel_offset x16, REGISTERS_RESUME
	.cfi_rel_offset x30, KEPT_SCRATCH + 8
	bl	port_hit
	RESTORE_ALL
	.cfi_register x16, x30
	.cfi_register x30, x17
	/* Erase the saved return address, or port_call_is_over would take the call for open. */
	str	xzr, [sp, #REGISTER(17)]
	str	xzr, [sp, #REGISTER(30)]
	str	xzr, [sp, #KEPT_SCRATCH + 8]
	POP_FRAME
	RETURN_TO_SLED
END(trampoline_general)

/* The compiler expects an event to change no register. */
.macro EVENT name, handler
	.p2align 4
	BTI_C
	ldr	x16, [sp], #16
	.hidden	\name
BEGIN(\name)
	SAVE_ALL
	.cfi_rel_offset x30, REGISTERS_RESUME
	bl	\handler
	RESTORE_ALL
	.cfi_restore x30
	POP_FRAME
	ret
END(\name)
.endm

EVENT trampoline_custom, a64_hit_custom
EVENT trampoline_typed, a64_hit_typed

	.arch_extension sve

.macro EACH_PREDICATE operation
	.irp	n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
	\operation p\n, [sp, #\n, mul vl]
	.endr
.endm

.macro EACH_Q operation
	.irp	n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	\operation q\n, [sp, #\n * 16]
	.endr
.endm

.macro EACH_Z operation
	.irp	n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	\operation z\n, [sp, #\n, mul vl]
	.endr
.endm

BEGIN_HIDDEN(port_call_saving_vectors)
	SIGN_RETURN
	stp	x29, x30, [sp, #-32]!
	.cfi_def_cfa_offset 32
	.cfi_rel_offset x29, 0
	.cfi_rel_offset x30, 8
	mov	x29, sp
	.cfi_def_cfa_register x29
	mov	x2, x0
	mov	x0, x1
	mrs	x1, fpsr
	str	x1, [x29, #16]
	adrp	x1, a64_has_sve
	ldrb	w1, [x1, #:lo12:a64_has_sve]
	cbnz	w1, 1f
	sub	sp, sp, #32 * 16
	EACH_Q	str
	blr	x2
	EACH_Q	ldr
	b	2f
1:	addvl	sp, sp, #-32
	EACH_Z	str
	addvl	sp, sp, #-2
	EACH_PREDICATE str
	blr	x2
	EACH_PREDICATE ldr
	addvl	sp, sp, #2
	EACH_Z	ldr
2:	ldr	x1, [x29, #16]
	msr	fpsr, x1
	mov	sp, x29
	ldp	x29, x30, [sp], #32
	.cfi_def_cfa sp, 0
	.cfi_restore x29
	.cfi_restore x30
	CHECK_RETURN
	ret
END(port_call_saving_vectors)
