/* Patches and unpatches under busy threads, whose signal handlers run traced code too. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>

#include "check.h"

enum { THREADS = 3, ROUNDS = 150, ROUNDS_PER_LOG = 15, SIGNALS_PER_STEP = 2, TIMER_US = 200 };

static pthread_t threads[THREADS];
static atomic_uint finished, laps, signals_taken, calls_seen;

TRACED double halve(double value)
{
	BARRIER();
	return value / 2;
}

TRACED unsigned mix(unsigned a, unsigned b)
{
	BARRIER();
	return a * 31 + b;
}

TRACED unsigned jump_if_odd(unsigned a, unsigned b)
{
	return a % 2 ? mix(a, b) : b;
}

TRACED_WITH_ARGUMENT unsigned compute(unsigned n)
{
	return jump_if_odd(n, (unsigned)halve(2.0 * n)) + 1;
}

UNTRACED static void check_one(unsigned n)
{
	CHECK(compute(n) == (n % 2 ? n * 32 : n) + 1);
}

UNTRACED static void on_signal(int number)
{
	check_one(signals_taken++ + (unsigned)number);
}

UNTRACED static void *work(void *unused)
{
	while (!finished) {
		for (unsigned n = 0; n < 200; n++)
			check_one(n);
		laps++;
		sched_yield();
	}
	return unused;
}

UNTRACED static void count_call(int32_t id, XRayEntryType type)
{
	CHECK(id > 0 && (size_t)id <= __xray_max_function_id() && type <= LOG_ARGS_ENTRY);
	volatile double scratch = id;
	scratch /= 3;
	calls_seen++;
}

UNTRACED static void step(XRayPatchingStatus status)
{
	CHECK(status == SUCCESS);
	for (int i = 0; i < THREADS * SIGNALS_PER_STEP; i++)
		pthread_kill(threads[i % THREADS], SIGUSR1);
	for (unsigned before = laps; laps == before;)
		sched_yield();
}

UNTRACED static void rage(void (*each_round)(void))
{
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };
	sigaction(SIGUSR1, &action, NULL);
	sigaction(SIGALRM, &action, NULL);
	for (int i = 0; i < THREADS; i++)
		CHECK(!pthread_create(&threads[i], NULL, work, NULL));
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, TIMER_US }, { 0, TIMER_US } }, NULL);
	for (int32_t round = 0; round < ROUNDS; round++) {
		int32_t id = round % (int32_t)__xray_max_function_id() + 1;
		step(__xray_patch());
		each_round();
		step(__xray_unpatch_function(id));
		step(__xray_unpatch());
		step(__xray_patch_function(id));
	}
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	finished = 1;
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	CHECK(signals_taken > 0);
}

UNTRACED static void toggle_handler(void)
{
	static unsigned turn;
	__xray_set_handler(turn++ % 4 == 3 ? NULL : count_call);
}

UNTRACED static void handlers(void)
{
	rage(toggle_handler);
	CHECK(calls_seen > 0);
}

/* Ends the recording and starts another, while the threads run on. */
UNTRACED static void restart_mode(void)
{
	static unsigned turn;
	if (turn++ % ROUNDS_PER_LOG)
		return;
	CHECK(__xray_log_select_mode(operands[0]) == XRAY_REGISTRATION_OK);
	if (turn > 1) {
		CHECK(__xray_log_finalize() == XRAY_LOG_FINALIZED);
		CHECK(__xray_log_flushLog() == XRAY_LOG_FLUSHED);
	}
	CHECK(__xray_log_init_mode(operands[0], "func_duration_threshold_us=0 buffer_max=8") ==
	      XRAY_LOG_INITIALIZED);
}

UNTRACED static void modes(void)
{
	rage(restart_mode);
}

MAIN(CASE(handlers), CASE(modes))
