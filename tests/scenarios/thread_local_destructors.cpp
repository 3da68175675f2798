/* Destructors of thread_local objects run after each thread's function has returned.
 * flags: -pthread
 * exit: 0
 * stdout: destroyed=200
 * calls: main=1 worker=200 farewell=200
 * never: worker;farewell
 */
#include <cstdio>
#include <pthread.h>

#define NOINLINE extern "C" __attribute__((noinline))

static int destroyed;

NOINLINE void farewell()
{
	destroyed++;
}

struct Guest {
	int visits = 0;
	~Guest()
	{
		farewell();
	}
};

static thread_local Guest guest;

NOINLINE void *worker(void *argument)
{
	guest.visits++;
	return argument;
}

int main()
{
	for (int i = 0; i < 200; i++) {
		pthread_t thread;
		pthread_create(&thread, nullptr, worker, nullptr);
		pthread_join(thread, nullptr);
	}
	std::printf("destroyed=%d\n", destroyed);
	return 0;
}
