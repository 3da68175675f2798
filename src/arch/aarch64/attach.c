/* Attaching on AArch64. Its kernel differs from x86-64's in three ways. It moves a thread back to
 * the "svc" of an interrupted system call before the stop, and then hides that there was one. A
 * system call destroys SVE's registers. And only rt_sigreturn can resume a thread with all of its
 * registers intact, so the stub's frame is a signal's. */
#include "arch/attach.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/user.h>

#include "arch/aarch64/sleds.h"

/* Indices in a struct cpu_state. */
enum { RESULT = 1, NUMBER = 8, FUNCTION = 19, STACK = 20, SP = 31, PC, PSTATE };
enum { STUB_CALL = 8, STUB_MARKER = 36, BRANCH_TYPE = 3 << 10 };

#define SVC 0xd4000001
#define SET_NUMBER(number) (0xd2800008 | (number) << 5)

static const uint32_t stub[] = {
	SVC,
	A64_B | 5,  /*     b 1f */
	0x910003f5, /*     mov x21, sp     (STUB_CALL) */
	0x9100029f, /*     mov sp, x20 */
	0xd63f0260, /*     blr x19 */
	0x910002bf, /*     mov sp, x21 */
	0xaa0003e1, /* 1:  mov x1, x0 */
	SET_NUMBER(SYS_getpid),
	SVC,
	SET_NUMBER(SYS_rt_sigreturn), /* (STUB_MARKER) */
	SVC,
};

static enum relocation_kind relocation(uint32_t type)
{
	if (type == R_AARCH64_ABS64 || type == R_AARCH64_GLOB_DAT || type == R_AARCH64_JUMP_SLOT)
		return RELOCATION_SYMBOL;
	if (type == R_AARCH64_RELATIVE)
		return RELOCATION_RELATIVE;
	return type == R_AARCH64_TLS_TPREL ? RELOCATION_THREAD : RELOCATION_UNKNOWN;
}

static uint64_t *pc(struct cpu_state *state)
{
	return &state->words[PC];
}

static uint64_t thread_pointer(const struct cpu_state *state)
{
	return state->thread_pointer;
}

/* The thread is at the "svc" of the call that it was seen in, or just after it. */
static long system_call(const struct cpu_state *state)
{
	const struct blocked_call *seen = &state->seen;
	const uint64_t *x = state->words;
	bool is_same = seen->sp == x[SP] && (seen->pc == x[PC] || seen->pc == x[PC] + 4) &&
		       (uint64_t)seen->number == x[NUMBER] &&
		       !memcmp(seen->arguments + 1, x + 1, (CALL_ARGUMENTS - 1) * sizeof *x);
	return is_same ? seen->number : -1;
}

/* The result has overwritten the first argument, so a call that was not seen cannot be retried. */
static bool retry_system_call(struct cpu_state *state)
{
	long number = system_call(state);
	if (number < 0 || number == SYS_close || state->words[PC] != state->seen.pc ||
	    (long)state->words[0] != -EINTR)
		return false;
	state->words[0] = state->seen.arguments[0];
	state->words[PC] -= 4;
	return true;
}

/* The regset starts with a header. Without live SVE registers, a struct user_fpsimd_struct follows.
 * Otherwise the registers are laid out as in a signal's frame, and then come fpsr and fpcr. */
struct sve_header {
	uint32_t size, max_size;
	uint16_t length, max_length, flags, unused;
};

enum { SVE_IS_LIVE = 1, VECTOR_COUNT = 32, RECORD_ALIGNMENT = 16 };

/* Writes the records that follow a signal frame's general registers, and returns their size. */
static size_t put_vectors(const struct vector_state *vectors, uint8_t *out, size_t capacity)
{
	struct sve_header header = { 0 };
	if (vectors->regset == NT_ARM_SVE)
		memcpy(&header, vectors->bytes, sizeof header);
	const uint8_t *from = vectors->bytes + (vectors->regset == NT_ARM_SVE ? sizeof header : 0);
	bool is_live = header.flags & SVE_IS_LIVE;
	size_t stride = is_live ? header.length : sizeof(__uint128_t);
	size_t size = is_live ? SVE_SIG_REGS_SIZE(sve_vq_from_vl(stride)) : VECTOR_COUNT * stride;
	struct fpsimd_context plain = { .head = { FPSIMD_MAGIC, sizeof plain } };
	const uint8_t *status = from + align_up(size, RECORD_ALIGNMENT);
	plain.fpsr = load_le32(status);
	plain.fpcr = load_le32(status + 4);
	for (size_t i = 0; i < VECTOR_COUNT; i++)
		memcpy(&plain.vregs[i], from + i * stride, sizeof *plain.vregs);
	out = mempcpy(out, &plain, sizeof plain);
	struct sve_context wide = { .head.magic = SVE_MAGIC, .vl = header.length };
	wide.head.size = (uint32_t)align_up(sizeof wide + size, RECORD_ALIGNMENT);
	if (!is_live || sizeof plain + wide.head.size > capacity)
		return sizeof plain;
	memcpy(mempcpy(out, &wide, sizeof wide), from, size);
	return sizeof plain + wide.head.size;
}

/* The kernel reads only as far as the empty record that ends the list. */
static void make_frame(const struct cpu_state *state, const struct vector_state *vectors,
		       uint64_t signal_mask, struct call_frame *out)
{
	struct signal_frame {
		siginfo_t unused;
		ucontext_t context;
	} frame = { 0 };
	_Static_assert(sizeof frame <= sizeof out->words, "it fits");
	mcontext_t *registers = &frame.context.uc_mcontext;
	/* Flags that make no sense leave the thread's signal stack as it is. */
	frame.context.uc_stack.ss_flags = SS_ONSTACK | SS_DISABLE;
	memcpy(&frame.context.uc_sigmask, &signal_mask, sizeof signal_mask);
	memcpy(registers->regs, state->words, sizeof registers->regs);
	registers->sp = state->words[SP];
	registers->pc = state->words[PC];
	registers->pstate = state->words[PSTATE];
	/* rt_sigreturn forgets how far a timed wait had got. */
	if (registers->regs[NUMBER] == SYS_restart_syscall && state->seen.sp)
		registers->regs[NUMBER] = (uint64_t)state->seen.number;
	out->size = offsetof(struct signal_frame, context.uc_mcontext.__reserved) +
		    put_vectors(vectors, registers->__reserved,
				sizeof registers->__reserved - RECORD_ALIGNMENT) +
		    RECORD_ALIGNMENT;
	out->address = (state->words[SP] - out->size) & -(uint64_t)RECORD_ALIGNMENT;
	memcpy(out->words, &frame, out->size);
}

static void start_call(struct cpu_state *state, uint64_t stub_address,
		       const struct call_frame *frame, const struct remote_call *call)
{
	uint64_t *x = state->words;
	memcpy(x, call->arguments, sizeof call->arguments);
	x[NUMBER] = (uint64_t)call->number;
	x[FUNCTION] = call->function;
	x[STACK] = call->stack;
	x[SP] = frame->address;
	x[PC] = stub_address + (call->function ? STUB_CALL : 0);
	x[PSTATE] &= ~(uint64_t)BRANCH_TYPE;
}

static uint64_t result(const struct cpu_state *at_marker)
{
	return at_marker->words[RESULT];
}

static unsigned dwarf_registers(const struct cpu_state *state, uint64_t out[DWARF_REGISTER_LIMIT])
{
	memcpy(out, state->words, (SP + 1) * sizeof *out);
	return SP + 1;
}

const struct attach_ops attach_port = {
	.stub = (const uint8_t *)stub,
	.stub_size = sizeof stub,
	.stub_marker = STUB_MARKER,
	.spin = { 0, 0, 0, A64_B >> 24 },
	.spin_size = 4,
	.state_size = sizeof(struct user_regs_struct),
	.pointer_regset = NT_ARM_TLS,
	.vector_regsets = { NT_ARM_SVE, NT_PRFPREG },
	.rewinds_calls = true,
	.has_link_register = true,
	.signature_bits = 0xffffULL << 48,
	/* glibc's descriptor begins with 192 bytes that are there for other CPUs' sake. */
	.descriptor_precedes = true,
	.spare_tls_offset = 16,
	.spare_tls_size = 176,
	.relocation = relocation,
	.pc = pc,
	.thread_pointer = thread_pointer,
	.system_call = system_call,
	.retry_system_call = retry_system_call,
	.make_frame = make_frame,
	.start_call = start_call,
	.result = result,
	.dwarf_registers = dwarf_registers,
	.dwarf_sp = SP,
};
