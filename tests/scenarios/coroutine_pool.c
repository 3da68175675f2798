/* Four threads take turns at sixteen coroutines, so each one changes threads all the time.
 * flags: -pthread
 * exit: 0
 * stdout: steps=32000
 * calls: main=1 worker=4 body=16 outer=32000 step=32000 suspend=32000
 * stack: body;outer;step
 * stack: body;outer;suspend
 * stack: worker;resume
 * never: resume;outer
 * never: resume;step
 * never: suspend;outer
 * never: suspend;resume
 * never: outer;outer
 * never: body;step
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <ucontext.h>

#define NOINLINE __attribute__((noinline))

enum { TASKS = 16, THREADS = 4, ROUNDS = 2000 };

static struct task {
	ucontext_t context, *scheduler;
	atomic_flag taken;
	int rounds;
	char stack[64 * 1024];
} tasks[TASKS];
static atomic_int steps, turn;
static volatile int sink;

NOINLINE void step(void)
{
	steps++;
}
NOINLINE void suspend(struct task *task)
{
	swapcontext(&task->context, task->scheduler);
	sink++;
}
NOINLINE void outer(struct task *task)
{
	step();
	suspend(task);
	sink++;
}
NOINLINE void body(int index)
{
	for (;;)
		outer(&tasks[index]);
}

NOINLINE void resume(struct task *task)
{
	ucontext_t here;
	task->scheduler = &here;
	swapcontext(&here, &task->context);
	task->scheduler = NULL;
	task->rounds++;
}

NOINLINE void *worker(void *argument)
{
	while (steps < TASKS * ROUNDS) {
		struct task *task = &tasks[(unsigned)turn++ % TASKS];
		if (atomic_flag_test_and_set(&task->taken))
			continue;
		if (task->rounds < ROUNDS)
			resume(task);
		atomic_flag_clear(&task->taken);
	}
	return argument;
}

int main(void)
{
	pthread_t threads[THREADS];
	for (int i = 0; i < TASKS; i++) {
		getcontext(&tasks[i].context);
		tasks[i].context.uc_stack =
			(stack_t){ .ss_sp = tasks[i].stack, .ss_size = sizeof tasks[i].stack };
		makecontext(&tasks[i].context, (void (*)(void))body, 1, i);
	}
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, worker, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	printf("steps=%d\n", steps);
	return 0;
}
