/* After a catch or a longjmp, the next traced call comes from untraced code, deep in the stack.
 * exit: 0
 * stdout: destroyed=10 compared=10
 * calls: main=1 catcher=10 thrower=10 farewell=10 jumper=10 compare=10
 * stack: main;catcher;thrower
 * stack: main;catcher;compare
 * never: thrower;Error::~Error()
 * never: jumper;compare
 * only: x86_64
 */
#include <csetjmp>
#include <cstdio>
#include <cstdlib>

#define NOINLINE extern "C" __attribute__((noinline))

static std::jmp_buf escape;
static volatile int armed = 1;
static int destroyed, compared;

NOINLINE void farewell()
{
	destroyed++;
}

struct Error {
	~Error()
	{
		farewell();
	}
};

NOINLINE void thrower()
{
	if (armed)
		throw Error();
}
NOINLINE void jumper()
{
	if (armed)
		std::longjmp(escape, 1);
}
NOINLINE int compare(const void *, const void *)
{
	return ++compared;
}

NOINLINE void catcher()
{
	int pair[2] = {};
	try {
		thrower();
	} catch (const Error &) {
	}
	if (!setjmp(escape))
		jumper();
	std::qsort(pair, 2, sizeof *pair, compare);
}

int main()
{
	for (int i = 0; i < 10; i++)
		catcher();
	std::printf("destroyed=%d compared=%d\n", destroyed, compared);
}
