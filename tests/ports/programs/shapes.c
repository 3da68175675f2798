/* AArch64 functions that begin and end in each way that a stub must imitate, and some that must be
 * left alone. With an argument, it also unwinds from many signals that land among them. */
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

#define FUNCTION(name, code)                                                                       \
	long name(long);                                                                           \
	__asm__(".arch armv8.3-a; .text; .globl " #name "; .type " #name ", %function\n" #name     \
		": .cfi_startproc\n" code "\n.cfi_endproc; .size " #name ", . - " #name)
#define ENTER "stp x29, x30, [sp, -16]!; .cfi_def_cfa_offset 16; .cfi_offset 30, -8\n"
#define LEAVE "ldp x29, x30, [sp], 16; .cfi_def_cfa_offset 0; .cfi_restore 30\n"
#define FLIP ".cfi_negate_ra_state\n"

long datum = 5;

FUNCTION(tiny, "add x0, x0, 1; ret");
FUNCTION(lone_return, "ret");
FUNCTION(compares_to_16, "cmp x0, 2; ccmp x0, 16, 4, ne; cset x0, ne; ret");
FUNCTION(takes_page, "adrp x1, datum; ldr x1, [x1, :lo12:datum]; add x0, x0, x1; ret");
FUNCTION(tail_by_pointer, "adr x16, tiny; cmp x0, x0; br x16");
FUNCTION(tail_if_odd, "tbnz x0, 0, tiny; ret");
FUNCTION(tail_if_large, "cmp x0, 7; b.gt tiny; ret");
FUNCTION(branches_first, "cbz x0, 1f; add x0, x0, 2; 1: ret");
FUNCTION(loops_to_entry, "bti c; 1: sub x0, x0, 3; tbz x0, 63, 1b; ret");
FUNCTION(signs, "paciasp;" FLIP ENTER "bl tiny;" LEAVE "autiasp;" FLIP "ret");
FUNCTION(checks_in_return, "paciasp;" FLIP ENTER "bl tiny;" LEAVE "retaa");
FUNCTION(signs_and_loops, "1: paciasp;" FLIP "2: subs x0, x0, 4; b.gt 2b; autiasp;" FLIP
			  "add x0, x0, 2; cbz x0, 1b; b signs");
/* It keeps a value in x17, which a sled at its jump would destroy. */
FUNCTION(switches, "mov x17, 9; and x1, x0, 1; adr x2, 1f; add x2, x2, x1, lsl 3; br x2;"
		   "1: add x0, x0, x17; ret; sub x0, x0, x17; ret");

FUNCTION(returns_carry, "cmp x0, 4; ret");
FUNCTION(takes_scratch, "add x0, x0, x16; ret");
FUNCTION(returns_scratch, "add x17, x0, 3; ret");
FUNCTION(holds_data, "ldr x1, 1f; add x0, x0, x1; ret; 1: .quad 0xd503201fd503201f");
FUNCTION(has_own_ways, ENTER "bl returns_carry; adc x0, x0, x0; mov x16, 2; bl takes_scratch;"
			     "bl returns_scratch; add x0, x0, x17;" LEAVE "ret");

static long (*volatile const shapes[])(long) = {
	lone_return,    takes_page, tail_by_pointer,  tail_if_odd,     tail_if_large,
	branches_first, signs,      checks_in_return, signs_and_loops, loops_to_entry,
	switches,       holds_data, has_own_ways,     compares_to_16,
};

static void *volatile outermost;
static volatile int unwound, lost;

static __attribute__((noinline)) long run_round(long x)
{
	long sum = 0;
	for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
		sum = sum * 3 + shapes[i](x);
	return sum;
}

static void on_signal(int signal)
{
	void *frames[32];
	int count = backtrace(frames, 32); // NOLINT(bugprone-signal-handler): it is loaded by now
	if (!signal)
		outermost = frames[count - 1];
	lost += frames[count - 1] != outermost;
	unwound++;
}

int main(int count, char **words)
{
	(void)words;
	for (long x = 0; x < 10; x++)
		printf("%ld\n", run_round(x));
	if (count == 1)
		return 0;
	on_signal(0);
	signal(SIGALRM, on_signal);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 2000 }, { 0, 2000 } }, NULL);
	for (long x = 0; unwound < 500; x++)
		run_round(x % 10);
	printf("lost=%d\n", lost);
}
