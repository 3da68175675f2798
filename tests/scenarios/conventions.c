/* Registers that C leaves free but other conventions use, over many changes of buffer.
 * exit: 0
 * stdout: chain=0 most=0 regcall=0 event=0
 * calls: main=1 read_chain=20000 keep_most=20000 __regcall3__spread=20000 with_event=20000
 * only: x86_64
 */
#include <stdio.h>

#define NOINLINE __attribute__((noinline))

enum { ROUNDS = 20000 };

struct many {
	long a, b, c, d, e, f;
	double g, h, i;
};

static volatile long sink;
long read_chain(void);
static long (*volatile chained)(void) = read_chain;

NOINLINE long read_chain(void)
{
	long chain;
	__asm__ volatile("mov %%r10, %0" : "=r"(chain));
	return chain;
}

NOINLINE __attribute__((preserve_most)) void keep_most(void)
{
	sink++;
}

NOINLINE __attribute__((regcall)) struct many spread(long n, double a, double b, double c, double d,
						     double e, double f, double g, double h,
						     double i, double j)
{
	return (struct many){ n, n + 1, n + 2, n + 3, n + 4, n + 5, a + b + c + d + e + f + g + h,
			      i, j };
}

/* The compiler keeps flags and registers live across an event. */
NOINLINE __attribute__((xray_always_instrument)) int with_event(long a, long b)
{
	static const char payload[] = "event";
	int less;
	register double kept __asm__("xmm12") = (double)a;
	__asm__ volatile("cmp %2, %1" : "+x"(kept) : "r"(a), "r"(b));
	__xray_customevent(payload, sizeof payload);
	__asm__ volatile("setl %b0; movzbl %b0, %0" : "=r"(less), "+x"(kept));
	return less == (a < b) && kept == (double)a;
}

static inline __attribute__((always_inline)) int most_differs(long n)
{
	register long r8 __asm__("r8") = n, r9 __asm__("r9") = n + 1, r10 __asm__("r10") = n + 2;
	long rcx = n + 3, rdx = n + 4, rsi = n + 5, rdi = n + 6;
	__asm__ volatile(""
			 : "+r"(r8), "+r"(r9), "+r"(r10), "+c"(rcx), "+d"(rdx), "+S"(rsi),
			   "+D"(rdi));
	keep_most();
	__asm__ volatile(""
			 : "+r"(r8), "+r"(r9), "+r"(r10), "+c"(rcx), "+d"(rdx), "+S"(rsi),
			   "+D"(rdi));
	return r8 + r9 + r10 + rcx + rdx + rsi + rdi != 7 * n + 21;
}

int main(void)
{
	int chain = 0, most = 0, regcall = 0, event = 0;
	for (long n = 0; n < ROUNDS; n++) {
		double x = (double)n;
		chain += __builtin_call_with_static_chain(chained(), (void *)n) != n;
		most += most_differs(n);
		struct many all = spread(n, x, x, x, x, x, x, x, x, x + 1, x + 2);
		regcall += all.a + all.b + all.c + all.d + all.e + all.f != 6 * n + 15 ||
			   all.g + all.h + all.i != 10 * x + 3;
		event += !with_event(n, ROUNDS / 2);
	}
	printf("chain=%d most=%d regcall=%d event=%d\n", chain, most, regcall, event);
	return 0;
}
