/* A tail call in each form that an x86-64 jump has, to traced and to untraced code. */
#include <stdio.h>

#define KEPT __attribute__((noinline))
#define TAIL __attribute__((musttail)) return

typedef long step(long a, long b, long c, long d, long e, long f);

struct table {
	step *first, *near, *gap[40], *far;
};

static KEPT long traced(long a, long b, long c, long d, long e, long f)
{
	return a + b + c + d + e + f;
}

static KEPT __attribute__((xray_never_instrument)) long untraced(long a, long b, long c, long d,
								 long e, long f)
{
	return a + b + c + d + e + f;
}

step *global;

#define JUMP(name, target)                                                                         \
	KEPT long name(long a, long b, long c, long d, long e, long f)                             \
	{                                                                                          \
		TAIL(target)(a, b, c, d, e, f);                                                    \
	}

JUMP(by_rdi, (step *)a)
JUMP(by_rsi, (step *)b)
JUMP(by_rdx, (step *)c)
JUMP(by_rcx, (step *)d)
JUMP(by_r8, (step *)e)
JUMP(by_r9, (step *)f)
JUMP(by_global, global)
JUMP(by_first, ((struct table *)a)->first)
JUMP(by_near, ((struct table *)e)->near)
JUMP(by_far, ((struct table *)b)->far)
JUMP(by_table, (*(struct table **)a)->near)
JUMP(by_index, ((step **)a)[b])

int main(void)
{
	static struct table table, *pointer = &table;
	long wrong = 0, t = (long)&table, p = (long)&pointer;
	for (int i = 0; i < 300; i++) {
		/* The other places hold the other function, so that a misread jump shows. */
		step *target = i % 3 ? untraced : traced, *other = i % 3 ? traced : untraced;
		long y = (long)target, n = (long)other, sum = y + 5 * n;
		global = target;
		wrong += by_rdi(y, n, n, n, n, n) != sum;
		wrong += by_rsi(n, y, n, n, n, n) != sum;
		wrong += by_rdx(n, n, y, n, n, n) != sum;
		wrong += by_rcx(n, n, n, y, n, n) != sum;
		wrong += by_r8(n, n, n, n, y, n) != sum;
		wrong += by_r9(n, n, n, n, n, y) != sum;
		wrong += by_global(n, n, n, n, n, n) != 6 * n;
		table = (struct table){ target, other, .far = other };
		wrong += by_first(t, 0, 0, 0, 0, 0) != t;
		table = (struct table){ other, target, .far = other };
		wrong += by_near(0, 0, 0, 0, t, 0) != t;
		wrong += by_table(p, 0, 0, 0, 0, 0) != p;
		wrong += by_index(t, 1, 0, 0, 0, 0) != t + 1;
		table = (struct table){ other, other, .far = target };
		wrong += by_far(0, t, 0, 0, 0, 0) != t;
	}
	printf("%ld wrong\n", wrong);
}
