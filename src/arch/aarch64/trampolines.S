#include "arch/aarch64/sleds.h"
#include "arch/returns.h"
#include "assembly.inc"
#include "format/slot.h"

/* A sled calls with its function's return address in x17. An unwinder has to give that function
 * its x30 back, so these frames name the sled's address in the column of x16. */
#define BEGIN_FROM_SLED(name) .p2align 6; .globl name; .hidden name; .type name, %function; name: \
	.cfi_startproc; .cfi_return_column x16; .cfi_register x16, x30; .cfi_register x30, x17; BTI_C

.macro RETURN_TO_SLED
	mov	x16, x30
	mov	x30, x17
	.cfi_same_value x16
	ret	x16
.endm

#define SAVED_SIZE 32
#define CARRY_FLAG 2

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

/* Leaves the slot in x0. Taking a signal fails the exclusive store, so a handler's calls nest
 * safely. */
.macro RESERVE
9:	ldxr	x0, [x16, #THREAD_CURSOR]
	add	x1, x0, #SLOT_SIZE
	stxr	w3, x1, [x16, #THREAD_CURSOR]
	cbnz	w3, 9b
	tst	x0, #BLOCK_ROOM_MASK
	b.eq	.Lgeneral
.endm

.macro COMMIT kind_change=0
	ldur	w3, [x30, #-A64_TAG_BEFORE_RETURN]
	.if \kind_change
	add	w3, w3, #\kind_change
	.endif
	add	x0, x0, #SLOT_TAG_OFFSET
	stlr	w3, [x0]
.endm

/* The clock is read first: if a handler comes in between, this event merely looks early, and the
 * packer moves it. */
.macro RECORD clock, kind_change=0
	.ifc \clock, coarse
	adrp	x2, coarse_clock
	ldr	x2, [x2, #:lo12:coarse_clock]
	ldr	x2, [x2]
	cbnz	x2, 8f
	.endif
	.ifnc \clock, none
	mrs	x2, cntvct_el0
	.endif
8:	RESERVE
	STACK_POINTER x1
	.ifnc \clock, none
	bfi	x1, x2, #8 * SLOT_TICKS_OFFSET, #16
	lsr	x2, x2, #16
	str	w2, [x0, #8]
	.endif
	str	x1, [x0]
	COMMIT	\kind_change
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
 * resumes. An awaited result does not concern the events further down the stack. */
.macro END_WATCH resume
	eor	w0, w0, w1
	STACK_POINTER x1
	ldr	x2, [x16, #THREAD_AWAITED_SP]
	cmp	w0, #EPOCH_AWAITING
	ccmp	x1, x2, #CARRY_FLAG, eq
	b.lo	\resume
	cmp	w0, #EPOCH_WATCHING
	b.ne	.Lgeneral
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

/* These two change x2 and x3. */
.macro CHECK_RETURN_ADDRESS
	adrp	x2, return_stubs
	add	x2, x2, #:lo12:return_stubs
	sub	x2, x17, x2
	cmp	x2, #RETURN_STUB_COUNT * RETURN_STUB_SIZE
	b.lo	.Lgeneral
.endm

.macro POLL
	adrp	x2, generation_wanted
	ldr	x2, [x2, #:lo12:generation_wanted]
	adrp	x3, generation_applied
	add	x3, x3, #:lo12:generation_applied
	ldr	x2, [x2]
	ldr	x3, [x3]
	cmp	x2, x3
	b.ne	.Lgeneral
	adrp	x2, thread_id_offset
	ldr	x2, [x2, #:lo12:thread_id_offset]
	cbz	x2, 7f
	mrs	x3, tpidr_el0
	ldr	w2, [x3, x2]
	ldr	w3, [x16, #THREAD_OWNER]
	cmp	w2, w3
	b.ne	.Lgeneral
7:
.endm

/* If only the site finds room, the general path records it again, which does no harm. */
.macro RECORD_SITE
	RESERVE
	sub	x1, x17, x30
	add	x1, x1, #A64_SLED_SIZE
	str	x1, [x0]
	COMMIT	TAG_ENTRY_TO_SITE
.endm

.macro FAST clock, first, second, before_event
	SAVE
	\first
	\second
	cmp	w0, w1
	b.ne	1f
0:	\before_event
	RECORD	\clock
	FINISH
1:	END_WATCH 0b
.endm

BEGIN_FROM_SLED(trampoline_fast)
	FAST	exact
.Lgeneral:
	RESTORE
	b	trampoline_general
END(trampoline_fast)

BEGIN_FROM_SLED(trampoline_entry)
	FAST	exact, CHECK_RETURN_ADDRESS
END(trampoline_entry)

BEGIN_FROM_SLED(trampoline_polling)
	FAST	exact, CHECK_RETURN_ADDRESS, POLL
END(trampoline_polling)

BEGIN_FROM_SLED(trampoline_site)
	FAST	exact, CHECK_RETURN_ADDRESS, , RECORD_SITE
END(trampoline_site)

BEGIN_FROM_SLED(trampoline_coarse_exit)
	FAST	coarse
END(trampoline_coarse_exit)

BEGIN_FROM_SLED(trampoline_coarse_entry)
	FAST	coarse, CHECK_RETURN_ADDRESS
END(trampoline_coarse_entry)

BEGIN_FROM_SLED(trampoline_coarse_polling)
	FAST	coarse, CHECK_RETURN_ADDRESS, POLL
END(trampoline_coarse_polling)

BEGIN_FROM_SLED(trampoline_tail)
	SAVE
	cmp	w0, w1
	b.ne	1f
	RECORD	none
	FINISH
	/* A watched call may end here, and needs a time, so read the clock after all. */
1:	RESTORE
	b	trampoline_fast
END(trampoline_tail)

/* Leaves the first place to try for `address` in x1. */
.macro HASH address, bits
	mov	w1, #ADDRESS_HASH & 0xffff
	movk	w1, #ADDRESS_HASH >> 16, lsl #16
	mul	w1, w1, \address
	lsr	w1, w1, #32 - \bits
.endm

/* Works out where a "b", or a "br" through one of the saved registers, leads. It records the event
 * if the tail cache and the return stubs have the answer in the first place that they would look. */
BEGIN_FROM_SLED(trampoline_tail_computed)
	SAVE
	cmp	w0, w1
	b.ne	.Lgeneral
	ldr	w0, [x30]
	lsr	w1, w0, #26
	cmp	w1, #A64_B >> 26
	b.ne	3f
	sbfiz	x0, x0, #2, #26
	add	x0, x30, x0
0:	HASH	w0, TAIL_CACHE_BITS
	adrp	x2, tail_cache
	add	x2, x2, #:lo12:tail_cache
	add	x2, x2, x1, lsl #5
	ldp	x2, x3, [x2]
	cmp	x0, x2
	b.ne	1f
	RECORD	none, TAG_COMPUTED_TO_TAIL
	b	2f
1:	cmp	x0, x3
	b.ne	.Lgeneral
	HASH	w17, 16
	adrp	x2, return_slots
	add	x2, x2, #:lo12:return_slots
	ldr	x2, [x2, x1, lsl #3]
	cmp	x2, x17
	b.ne	.Lgeneral
	cbz	x2, .Lgeneral
	adrp	x2, return_stubs
	add	x2, x2, #:lo12:return_stubs
	add	x2, x2, x1, lsl #3
	RECORD	none, TAG_COMPUTED_TO_WATCHED
	mov	x17, x2
2:	FINISH
3:	mov	w1, #A64_BR
	sub	w0, w0, w1
	ror	w0, w0, #5
	cmp	w0, #SAVED_SIZE / 8
	b.hs	.Lgeneral
	ldr	x0, [sp, x0, lsl #3]
	b	0b
END(trampoline_tail_computed)

.macro PROBE_SLED trampoline
	b	1f
	.fill	3, 4, 0
	.word	TAG_ENTRY_NUMBER, 0
1:	mov	x17, x30
	bl	\trampoline
.endm

/* Calls an empty function whose sleds are on. */
.macro PROBE entry, exit
0:	bl	2f
	subs	w0, w0, #1
	b.ne	0b
	ret	x2
2:	PROBE_SLED \entry
	PROBE_SLED \exit
	ret
.endm

BEGIN_HIDDEN(port_probe)
	mov	x2, x30
	.cfi_register x30, x2
	tbnz	w1, #0, 3f
	PROBE	trampoline_entry, trampoline_fast
3:	PROBE	trampoline_coarse_entry, trampoline_coarse_exit
END(port_probe)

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

.macro CAPTURE handler, first, second
	SAVE
	\first
	\second
	cmp	w0, w1
	b.ne	.Lgeneral
	RESTORE
	sub	sp, sp, #GENERAL_SIZE
	.cfi_adjust_cfa_offset GENERAL_SIZE
	LOW_REGISTERS stp
	str	x30, [sp, #REGISTERS_RESUME]
	.cfi_rel_offset x16, REGISTERS_RESUME
	.cfi_rel_offset x30, KEPT_SCRATCH + 8
	mov	x0, sp
	ldur	w1, [x30, #-A64_TAG_BEFORE_RETURN]
	add	x2, sp, #GENERAL_SIZE - 8
	bl	\handler
	tst	w0, #1
	ldr	x30, [sp, #REGISTERS_RESUME]
	LOW_REGISTERS ldp
	.cfi_register x16, x30
	.cfi_register x30, x17
	str	xzr, [sp, #KEPT_SCRATCH + 8]
	POP_FRAME
	b.eq	trampoline_general
	RETURN_TO_SLED
.endm

BEGIN_FROM_SLED(trampoline_arguments)
	CAPTURE	sled_hit_arguments, CHECK_RETURN_ADDRESS, POLL
END(trampoline_arguments)

BEGIN_FROM_SLED(trampoline_result)
	CAPTURE	sled_hit_result
END(trampoline_result)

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
