#include "arch/attach.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/user.h>

#include "arch/x86_64/sleds.h"

/* The kernel's own results for a system call that is to be made again. */
enum {
	RESTART_SYS = -512,
	RESTART_NO_INTR = -513,
	RESTART_NO_HANDLER = -514,
	RESTART_BLOCK = -516
};
enum { SYSCALL_SIZE = 2, DIRECTION_FLAG = 1 << 10, STUB_CALL = 4, STUB_MARKER = 26 };

/* clang-format off */
static const uint8_t stub[] = {
	0x0f, 0x05,                   /*     syscall */
	0xeb, 0x0c,                   /*     jmp 1f */
	0x48, 0x89, 0xe3,             /*     mov %rsp, %rbx          (STUB_CALL) */
	0x4c, 0x89, 0xcc, 0x90,       /*     mov %r9, %rsp; nop */
	0xff, 0xd0,                   /*     call *%rax */
	0x48, 0x89, 0xdc,             /*     mov %rbx, %rsp */
	0x48, 0x89, 0xc7,             /* 1:  mov %rax, %rdi */
	0xb8, SYS_getpid, 0, 0, 0,    /*     mov $SYS_getpid, %eax */
	0x0f, 0x05,                   /*     syscall */
	0x6a, SYS_rt_sigprocmask,     /*     push $SYS_rt_sigprocmask (STUB_MARKER) */
	0x58,                         /*     pop %rax */
	0x6a, 2, 0x5f,                /*     push $SIG_SETMASK; pop %rdi */
	0x48, 0x89, 0xe6,             /*     mov %rsp, %rsi */
	0x31, 0xd2,                   /*     xor %edx, %edx */
	0x6a, 8, 0x41, 0x5a,          /*     push $8; pop %r10 */
	0x0f, 0x05,                   /*     syscall */
	0x58,                         /*     pop %rax                (the mask) */
	0x58, 0x5b, 0x59, 0x5a,       /*     pop %rax, %rbx, %rcx, %rdx */
	0x5e, 0x5f,                   /*     pop %rsi, %rdi */
	0x41, 0x58, 0x41, 0x59,       /*     pop %r8, %r9 */
	0x41, 0x5a, 0x41, 0x5b,       /*     pop %r10, %r11 */
	0x9d,                         /*     popfq */
	0xc2, X86_RED_ZONE, 0,        /*     ret $X86_RED_ZONE */
};
/* clang-format on */

static struct user_regs_struct registers_of(const struct cpu_state *state)
{
	struct user_regs_struct registers;
	memcpy(&registers, state, sizeof registers);
	return registers;
}

static enum relocation_kind relocation(uint32_t type)
{
	if (type == R_X86_64_64 || type == R_X86_64_GLOB_DAT || type == R_X86_64_JUMP_SLOT)
		return RELOCATION_SYMBOL;
	if (type == R_X86_64_RELATIVE)
		return RELOCATION_RELATIVE;
	return type == R_X86_64_TPOFF64 ? RELOCATION_THREAD : RELOCATION_UNKNOWN;
}

static uint64_t *pc(struct cpu_state *state)
{
	return &state->words[offsetof(struct user_regs_struct, rip) / sizeof(uint64_t)];
}

static uint64_t thread_pointer(const struct cpu_state *state)
{
	return registers_of(state).fs_base;
}

static long system_call(const struct cpu_state *state)
{
	return (long)registers_of(state).orig_rax;
}

static bool retry_system_call(struct cpu_state *state)
{
	struct user_regs_struct r = registers_of(state);
	if ((long)r.orig_rax < 0 || r.orig_rax == SYS_close || (long)r.rax != -EINTR)
		return false;
	r.rax = (uint64_t)RESTART_NO_HANDLER;
	memcpy(state, &r, sizeof r);
	return true;
}

/* The stub resumes the thread without the kernel, so it must restart system calls by itself. */
static void make_frame(const struct cpu_state *state, const struct vector_state *vectors,
		       uint64_t signal_mask, struct call_frame *out)
{
	(void)vectors;
	struct user_regs_struct r = registers_of(state);
	long result = (long)r.orig_rax >= 0 ? (long)r.rax : 0;
	if (result == RESTART_SYS || result == RESTART_NO_INTR || result == RESTART_NO_HANDLER ||
	    result == RESTART_BLOCK) {
		r.rax = result == RESTART_BLOCK ? SYS_restart_syscall : r.orig_rax;
		r.rip -= SYSCALL_SIZE;
	}
	const uint64_t words[] = { signal_mask, r.rax, r.rbx, r.rcx, r.rdx,    r.rsi, r.rdi,
				   r.r8,        r.r9,  r.r10, r.r11, r.eflags, r.rip };
	out->size = sizeof words;
	out->address = r.rsp - X86_RED_ZONE - sizeof words;
	memcpy(out->words, words, sizeof words);
}

static void start_call(struct cpu_state *state, uint64_t stub_address,
		       const struct call_frame *frame, const struct remote_call *call)
{
	struct user_regs_struct r = registers_of(state);
	r.rip = stub_address + (call->function ? STUB_CALL : 0);
	r.rsp = frame->address;
	r.orig_rax = UINT64_MAX;
	r.eflags &= ~(uint64_t)DIRECTION_FLAG;
	r.rax = call->function ? call->function : (uint64_t)call->number;
	r.rdi = call->arguments[0];
	r.rsi = call->arguments[1];
	r.rdx = call->arguments[2];
	r.rcx = r.r10 = call->arguments[3];
	r.r8 = call->arguments[4];
	r.r9 = call->function ? call->stack : call->arguments[5];
	memcpy(state, &r, sizeof r);
}

static uint64_t result(const struct cpu_state *at_marker)
{
	return registers_of(at_marker).rdi;
}

static unsigned dwarf_registers(const struct cpu_state *state, uint64_t out[DWARF_REGISTER_LIMIT])
{
	struct user_regs_struct r = registers_of(state);
	const uint64_t words[] = { r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8,
				   r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip };
	memcpy(out, words, sizeof words);
	return COUNT_OF(words);
}

const struct attach_ops attach_port = {
	.stub = stub,
	.stub_size = sizeof stub,
	.stub_marker = STUB_MARKER,
	.spin = { 0xeb, 0xfe },
	.spin_size = 2,
	.state_size = sizeof(struct user_regs_struct),
	/* glibc's thread control block has unused room where it once saved vector registers. */
	.spare_tls_offset = 0x80,
	.spare_tls_size = 512,
	.relocation = relocation,
	.pc = pc,
	.thread_pointer = thread_pointer,
	.system_call = system_call,
	.retry_system_call = retry_system_call,
	.make_frame = make_frame,
	.start_call = start_call,
	.result = result,
	.dwarf_registers = dwarf_registers,
	.dwarf_sp = 7,
};
