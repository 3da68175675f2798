/* The pieces that GCC makes of a function. At -O3 it makes an f.cold and two f.constprop here. The
 * f.part are written out, since whether it splits those off changes with its version. */
#define NOINLINE __attribute__((noinline))

static volatile int sink;

__attribute__((cold, noinline)) void rare(void)
{
	sink++;
}

__attribute__((noinline)) int with_cold(int x)
{
	if (x % 5 == 0) {
		rare();
		return sink * 3;
	}
	return x;
}

static NOINLINE void jumped_part(int x) __asm__("jumps_to_part.part.0");
static NOINLINE void jumped_part(int x)
{
	sink += x;
}

NOINLINE void jumps_to_part(int x)
{
	if (x % 2)
		jumped_part(x);
}

static NOINLINE void called_part(int x) __asm__("calls_part.part.0");
static NOINLINE void called_part(int x)
{
	sink -= x;
	if (x == 1)
		rare();
}

NOINLINE int calls_part(int x)
{
	if (x % 2)
		called_part(x);
	return x + sink;
}

struct pair {
	int first, second;
};

static __attribute__((noinline)) int copied(const struct pair *pair, int factor)
{
	int sum = 0;
	for (int i = 0; i < factor; i++)
		sum += pair->second * sink / factor;
	return sum;
}

int main(void)
{
	for (volatile int i = 0; i < 10; i++) {
		struct pair pair = { i, sink };
		sink = with_cold(i) + copied(&pair, 2) + copied(&pair, 7);
		jumps_to_part(i);
		sink = calls_part(i);
		/* As where the test was inlined. */
		if (i % 2) {
			jumped_part(i);
			called_part(i);
		}
	}
	return 0;
}
