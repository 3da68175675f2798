/* Fibres on small adjacent stacks switch straight to each other, without libc's help.
 * exit: 0
 * stdout: steps=400
 * calls: main=1 body=4 step=400 roomy=400 pass_on=400 after=1
 * stack: body;roomy;step
 * stack: body;pass_on
 * stack: main;after
 * never: pass_on;body
 * never: main;body
 * never: pass_on;roomy
 * never: pass_on;after
 * only: x86_64
 */
#include <stdio.h>

#define NOINLINE __attribute__((noinline))

enum { FIBRES = 4, STACK_WORDS = 4096 };

void swap_stacks(void ***save, void **next);
__asm__("swap_stacks: push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"
	"mov %rsp, (%rdi); mov %rsi, %rsp\n"
	"pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx; ret");

static _Alignas(16) void *stacks[FIBRES][STACK_WORDS];
static void **saved[FIBRES], **scheduler;
static volatile int current, steps, sink;

NOINLINE void step(void)
{
	steps++;
}
NOINLINE void after(void)
{
	sink++;
}

/* Its callee is further down than any rule of thumb would allow. */
NOINLINE void roomy(void)
{
	volatile char buffer[12000];
	buffer[sink] = 0;
	step();
	sink = (unsigned char)buffer[sink];
}

NOINLINE void pass_on(void)
{
	int self = current;
	current = (self + 1) % FIBRES;
	swap_stacks(&saved[self], steps < 400 ? saved[current] : scheduler);
	sink = 0;
}

NOINLINE void body(void)
{
	for (;;) {
		roomy();
		pass_on();
	}
}

int main(void)
{
	/* Each next fibre is just below the last, where a callee of that one could be. */
	for (int i = 0; i < FIBRES; i++) {
		void **top = &stacks[FIBRES - 1 - i][STACK_WORDS - 2];
		*top = (void *)body;
		saved[i] = top - 6;
	}
	swap_stacks(&scheduler, saved[0]);
	after();
	printf("steps=%d\n", steps);
	return 0;
}
