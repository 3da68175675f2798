/* Functions in the shapes that make patching hard. Each is called ROUNDS times, and the program
 * prints a sum of all results. With an argument, it also steps through one round an instruction at
 * a time, and unwinds the stack at each. */
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>

#define ROUNDS 10
#define FUNCTION(name, code)                                                                       \
	long name(long);                                                                           \
	__asm__(".text; .type " #name ", @function;" #name ": .cfi_startproc;" code                \
		"; .cfi_endproc; .size " #name ", . - " #name)
#define PUSH "push %rbx; .cfi_adjust_cfa_offset 8; .cfi_offset %rbx, -16;"
#define POP "pop %rbx; .cfi_adjust_cfa_offset -8;"

/* These can be patched. No padding lies between them. */
FUNCTION(roomy, "lea 1000(%rdi), %rax; lea 1000(%rax), %rax; lea 1000(%rax), %rax; ret");
FUNCTION(tiny, "lea 1(%rdi), %eax; ret");
FUNCTION(loops_to_entry, "0: sub $1, %rdi; jg 0b; mov %rdi, %rax; ret");
FUNCTION(lone_return, "xor %eax, %eax; test $1, %dil; jz 0f; mov $7, %eax; 0: ret");
FUNCTION(calls_at_once, PUSH "call tiny; add $1000, %rax;" POP "ret");
FUNCTION(tail_if_odd, "test $1, %dil; jnz tiny; mov $3, %eax; ret");
FUNCTION(tail_by_pointer, "lea tiny(%rip), %rax; jmp *%rax");
/* A switch with no frame, and a value in the red zone. */
FUNCTION(red_zone_switch,
	 "mov %rdi, -8(%rsp); and $1, %edi; lea 2f(%rip), %rdx; movslq (%rdx,%rdi,4), %rax;"
	 "add %rdx, %rax; jmp *%rax; 0: incq -8(%rsp); 1: mov -8(%rsp), %rax; ret;"
	 ".pushsection .rodata; .p2align 2; 2: .long 0b - 2b, 1b - 2b; .popsection");
/* It keeps values in scratch registers across a call, as GCC's -fipa-ra does. */
FUNCTION(trusts_callee, "mov $5, %r11d; mov $6, %r10d; mov $7, %ecx; mov $8, %edx; call tiny;"
			"add %r11, %rax; add %r10, %rax; add %rcx, %rax; add %rdx, %rax; ret");
FUNCTION(reads_carry, "call returns_carry; sbb %rax, %rax; ret");

/* These must be left alone. */
FUNCTION(returns_carry, "cmp $5, %rdi; nopl 0(%rax,%rax); ret");
FUNCTION(holds_data, "mov 0f(%rip), %rax; ret; 0: .quad 0xc3c3c3c3c3c3c3c3");
FUNCTION(owns_ending, "mov %rdi, %rax; .Lending: add $1000, %rax; ret");
FUNCTION(borrows_ending, "lea 1000(%rdi), %rax; jmp .Lending");
FUNCTION(swaps_stack, "mov %rsp, %rsi; mov %rsi, %rsp; mov %rdi, %rax; ret");
FUNCTION(one_byte, "ret");
FUNCTION(runs_on, "add $1000, %rdi");
FUNCTION(is_run_into, "lea 1000(%rdi), %rax; ret");

static long (*const volatile functions[])(long) = {
	roomy,           loops_to_entry,  lone_return,   calls_at_once, tail_if_odd,
	tail_by_pointer, red_zone_switch, trusts_callee, reads_carry,   holds_data,
	borrows_ending,  owns_ending,     swaps_stack,   runs_on,
};

static void *outermost;
static int steps, lost;

static void on_step(int signal)
{
	void *frames[32];
	int count = backtrace(frames, 32); // NOLINT(bugprone-signal-handler)
	while (count && frames[count - 1] != outermost)
		count--;
	steps += signal == SIGTRAP;
	lost += !count;
}

FUNCTION(set_stepping, "cmp %edi, %edi; pushf; .cfi_adjust_cfa_offset 8; andq $~0x100, (%rsp);"
		       "or %rdi, (%rsp); popf; .cfi_adjust_cfa_offset -8; ret");

static __attribute__((noinline)) long run_round(long round, int stepping)
{
	long sum = 0;
	outermost = __builtin_return_address(0);
	if (stepping)
		set_stepping(0x100);
	for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
		sum = (sum * 3 + functions[i](round) % 1000) % 1000000007;
	one_byte(0);
	if (stepping)
		set_stepping(0);
	return sum;
}

int main(int count, char **arguments)
{
	long sum = arguments[0] == NULL;
	on_step(0); /* loads the unwinder */
	lost = 0;
	signal(SIGTRAP, on_step);
	for (volatile long round = 0; round < ROUNDS; round++)
		sum += run_round(round, count > 1 && round == ROUNDS - 1);
	printf("%ld stepped=%d lost=%d\n", sum, steps > 50, lost);
	return 0;
}
