/* Requests with one planted stall each, so that the right explanation is known.
 *
 *     waits KIND [MILLISECONDS [ROUNDS]]
 *
 * Each round is 20 quick requests and one that stalls. With 0 rounds it goes on until it is killed.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define TRACED __attribute__((noinline, disable_tail_calls))
#define UNTRACED __attribute__((xray_never_instrument))

enum { QUICK_REQUESTS = 20, CROWD = 4, EXCHANGES = 50000, BLOCK_SIZE = 1 << 20 };

static long stall_ns = 40000000;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t filled = PTHREAD_COND_INITIALIZER;
static sem_t ready, asked;
static int ends[2], is_filled;
static pthread_t helpers[CROWD];
static atomic_bool crowded;
static volatile unsigned long sink;
static char block[BLOCK_SIZE];

static UNTRACED long clock_ns(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline __attribute__((always_inline)) void stir(int rounds)
{
	for (int i = 0; i < rounds; i++)
		sink = sink * 31 + (unsigned)i;
}

static UNTRACED __attribute__((noinline)) void untraced_stir(int rounds)
{
	for (int i = 0; i < rounds; i++)
		sink = sink * 31 + (unsigned)i;
}

static TRACED void compute(long ns)
{
	for (long end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + ns;
	     clock_ns(CLOCK_THREAD_CPUTIME_ID) < end;)
		stir(20000);
}

static TRACED void nap(void)
{
	nanosleep(&(struct timespec){ stall_ns / 1000000000, stall_ns % 1000000000 }, NULL);
}

/* Half of its time is in an inlined function, and half in one without sleds. */
static TRACED void mixed_work(void)
{
	for (long end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + stall_ns;
	     clock_ns(CLOCK_THREAD_CPUTIME_ID) < end;) {
		stir(30000);
		untraced_stir(30000);
	}
}

static TRACED void plain_work(void)
{
	compute(stall_ns);
}

static TRACED void kernel_work(void)
{
	int fd = open("/dev/urandom", O_RDONLY);
	for (long end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + stall_ns;
	     clock_ns(CLOCK_THREAD_CPUTIME_ID) < end;)
		sink += (unsigned long)read(fd, block, sizeof block);
	close(fd);
}

static TRACED void tick(void)
{
	sink++;
}

static TRACED void many_calls(void)
{
	for (long end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + stall_ns;
	     clock_ns(CLOCK_THREAD_CPUTIME_ID) < end;)
		for (int i = 0; i < 10000; i++)
			tick();
}

static TRACED void receive(void)
{
	char byte;
	sink += (unsigned long)read(ends[0], &byte, 1);
}

static TRACED void flush_file(void)
{
	fsync(ends[0]);
}

static TRACED void take_lock(void)
{
	pthread_mutex_lock(&mutex);
	pthread_mutex_unlock(&mutex);
}

static TRACED void read_table(void)
{
	pthread_rwlock_rdlock(&rwlock);
	pthread_rwlock_unlock(&rwlock);
}

static TRACED void await_filling(void)
{
	pthread_mutex_lock(&mutex);
	while (!is_filled)
		pthread_cond_wait(&filled, &mutex);
	is_filled = 0;
	pthread_mutex_unlock(&mutex);
}

static TRACED void await_helper(void)
{
	pthread_join(helpers[0], NULL);
	helpers[0] = 0;
}

static TRACED void short_work(void)
{
	compute(stall_ns / CROWD);
}

static TRACED void *send_late(void *unused)
{
	sem_post(&ready);
	nap();
	sink += (unsigned long)write(ends[1], "x", 1);
	return unused;
}

static TRACED void *compact(void *unused)
{
	pthread_setname_np(pthread_self(), "compactor");
	pthread_mutex_lock(&mutex);
	sem_post(&ready);
	nap();
	pthread_mutex_unlock(&mutex);
	return unused;
}

static TRACED void *write_table(void *unused)
{
	pthread_rwlock_wrlock(&rwlock);
	sem_post(&ready);
	nap();
	pthread_rwlock_unlock(&rwlock);
	return unused;
}

static TRACED void *fill(void *unused)
{
	sem_post(&ready);
	nap();
	pthread_mutex_lock(&mutex);
	is_filled = 1;
	pthread_mutex_unlock(&mutex);
	pthread_cond_signal(&filled);
	return unused;
}

static TRACED void *linger(void *unused)
{
	sem_post(&ready);
	nap();
	return unused;
}

static UNTRACED void *spin(void *unused)
{
	sem_post(&ready);
	while (crowded)
		continue;
	return unused;
}

static UNTRACED void *echo(void *unused)
{
	sem_post(&ready);
	for (int i = 0; i < EXCHANGES; i++) {
		sem_wait(&asked);
		sem_post(&ready);
	}
	return unused;
}

/* Far more context switches than a ring buffer holds. */
static TRACED void chatter(void)
{
	close(creat("chatting", 0600));
	while (!access("hold", F_OK))
		usleep(1000);
	for (int i = 0; i < EXCHANGES; i++) {
		sem_post(&asked);
		sem_wait(&ready);
	}
	close(creat("chatted", 0600));
}

static TRACED void *idle(void *unused)
{
	sem_post(&ready);
	pause();
	return unused;
}

static const struct plant {
	const char *kind;
	void (*stall)(void);
	void *(*helper)(void *);
} plants[] = {
	{ "sleep", nap, NULL },
	{ "work", plain_work, NULL },
	{ "mixed", mixed_work, NULL },
	{ "kernel", kernel_work, NULL },
	{ "calls", many_calls, NULL },
	{ "fsync", flush_file, NULL },
	{ "pipe", receive, send_late },
	{ "socket", receive, send_late },
	{ "mutex", take_lock, compact },
	{ "rwlock", read_table, write_table },
	{ "condition", await_filling, fill },
	{ "join", await_helper, linger },
	{ "crowd", short_work, spin },
	{ "chatter", chatter, echo },
};

static TRACED void request(void (*stall)(void))
{
	compute(20000);
	if (stall)
		stall();
}

static UNTRACED void stay_on_one_cpu(void)
{
	cpu_set_t one;
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof one, &one);
}

static UNTRACED void prepare(const struct plant *plant)
{
	crowded = plant->helper == spin;
	if (crowded || plant->helper == echo)
		stay_on_one_cpu();
	for (int i = 0; plant->stall == flush_file && i < 32; i++)
		sink += (unsigned long)write(ends[0], block, sizeof block);
	for (int i = 0; plant->helper && i < (crowded ? CROWD : 1); i++) {
		pthread_create(&helpers[i], NULL, plant->helper, NULL);
		sem_wait(&ready);
	}
}

static UNTRACED void run_round(const struct plant *plant)
{
	for (int i = 0; i < QUICK_REQUESTS; i++)
		request(NULL);
	prepare(plant);
	request(plant->stall);
	crowded = 0;
	for (int i = 0; i < CROWD && helpers[i]; i++)
		pthread_join(helpers[i], NULL);
}

UNTRACED int main(int argc, char **argv)
{
	const char *kind = argv[1];
	long rounds = argc > 3 ? atol(argv[3]) : 1;
	stall_ns = argc > 2 ? atol(argv[2]) * 1000000 : stall_ns;
	sem_init(&ready, 0, 0);
	sem_init(&asked, 0, 0);
	const char *idle_threads = getenv("WAITS_IDLE_THREADS");
	for (long i = idle_threads ? atol(idle_threads) : 0; i; i--) {
		pthread_t thread;
		pthread_create(&thread, NULL, idle, NULL);
		sem_wait(&ready);
	}
	if (!strcmp(kind, "fsync"))
		ends[0] = open("journal", O_WRONLY | O_CREAT, 0600);
	else if (strcmp(kind, "socket") ? pipe(ends) : socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
		return 1;
	if (getenv("WAITS_IN_CHILD") && fork())
		return wait(NULL) < 0;
	for (size_t i = 0; i < sizeof plants / sizeof *plants; i++)
		for (long round = 0; !strcmp(kind, plants[i].kind) && (!rounds || round < rounds);
		     round++)
			run_round(&plants[i]);
	return 0;
}
