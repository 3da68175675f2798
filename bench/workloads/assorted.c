/* Ordinary kinds of work, on which the error rates of `fluoro diff` are measured and its constants
 * were not chosen. In each, a function named `changed` does more on demand.
 * Usage: assorted KIND PERCENT, where 100 is the usual amount. Link with -lz. */
#include <fnmatch.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>
#include <zlib.h>

#define TRACED __attribute__((noinline, disable_tail_calls))
#define UNTRACED __attribute__((xray_never_instrument))

enum { TEXT_SIZE = 1 << 16, KEYS = 1 << 14, JOBS = 1000, THREADS = 6, SIDE = 24 };

static char text[TEXT_SIZE];
static long percent;
static _Thread_local volatile unsigned long result;
static void (*kernel)(long size, unsigned seed);

static UNTRACED unsigned next_random(unsigned *state)
{
	*state = *state * 1103515245 + 12345;
	return *state >> 8;
}

static UNTRACED void deflate_text(long size, unsigned seed)
{
	static _Thread_local z_stream stream;
	static _Thread_local unsigned char in[TEXT_SIZE], out[TEXT_SIZE];
	if (!stream.state)
		deflateInit(&stream, 3);
	for (long i = 0; i < size * 4; i++)
		in[i] = (unsigned char)('a' + next_random(&seed) % 16);
	stream.next_in = in;
	stream.avail_in = (unsigned)size * 4;
	stream.next_out = out;
	stream.avail_out = sizeof out;
	deflate(&stream, Z_NO_FLUSH);
}

static UNTRACED void match_words(long size, unsigned seed)
{
	char word[12] = "";
	for (long i = 0; i < size; i++) {
		memcpy(word, text + (seed + i * 13) % 4096, sizeof word - 1);
		result += !fnmatch("*[aeiou]?[k-t]*z*", word, 0);
	}
}

static UNTRACED void read_numbers(long size, unsigned seed)
{
	static const char *const numbers[] = { "3.14159", "-2e10", "1234567.125", "0.001", "42" };
	for (long i = 0; i < size; i++)
		result += strtod(numbers[next_random(&seed) % 5], NULL) > 1;
}

static UNTRACED void edit_distance(long size, unsigned seed)
{
	int row[SIDE + 1] = { 0 };
	for (long i = 0; i < size; i++) {
		for (int j = 1, diagonal = row[0]++; j <= SIDE; j++) {
			int cost = diagonal + (text[(seed + i) % TEXT_SIZE] != text[j]);
			diagonal = row[j];
			row[j] = MIN(cost, MIN(row[j], row[j - 1]) + 1);
		}
	}
	result = (unsigned)row[SIDE];
}

static UNTRACED void back_off(long size, unsigned seed)
{
	if (seed % 16 == 0)
		usleep((useconds_t)size * 8);
}

TRACED static void changed(long size, unsigned seed)
{
	kernel(size * percent / 100, seed);
}

static UNTRACED int compare(const void *left, const void *right)
{
	return strncmp(left, right, 6);
}

TRACED static void index_words(unsigned seed)
{
	static _Thread_local void *tree;
	for (int i = 0; i < 30; i++)
		tsearch(text + next_random(&seed) % KEYS, &tree, compare);
}

TRACED static void render(unsigned seed)
{
	char line[128];
	struct tm parts;
	for (time_t i = 0; i < 30; i++)
		result += strftime(line, sizeof line, "%F %T",
				   gmtime_r(&(time_t){ seed + i }, &parts));
}

/* Jobs differ in size, up to fivefold. */
TRACED static void run_job(unsigned job)
{
	unsigned seed = job * 2654435761U;
	index_words(seed);
	changed(150 + next_random(&seed) % 600, job);
	render(seed);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned next_job;
static int queue[2];

TRACED static unsigned claim_job(void)
{
	pthread_mutex_lock(&lock);
	unsigned job = next_job++;
	render(job);
	pthread_mutex_unlock(&lock);
	return job;
}

static void *work(void *unused)
{
	for (unsigned job; (job = claim_job()) < JOBS;)
		run_job(job);
	return unused;
}

static void *consume(void *unused)
{
	for (unsigned job; read(queue[0], &job, sizeof job) > 0;)
		run_job(job);
	return unused;
}

TRACED static void produce(void)
{
	for (unsigned job = 0; job < JOBS; job++) {
		render(job);
		result += (unsigned long)write(queue[1], &job, sizeof job);
	}
	close(queue[1]);
}

static const struct workload {
	const char *kind;
	void (*kernel)(long size, unsigned seed);
	void *(*thread)(void *);
} workloads[] = {
	{ "deflate", deflate_text, NULL },  { "match", match_words, NULL },
	{ "numbers", read_numbers, NULL },  { "distance", edit_distance, NULL },
	{ "workers", edit_distance, work }, { "stages", match_words, consume },
	{ "backoff", back_off, NULL },
};

static void run(const struct workload *workload)
{
	pthread_t threads[THREADS];
	kernel = workload->kernel;
	for (unsigned job = 0; !workload->thread && job < JOBS; job++)
		run_job(job);
	for (int i = 0; workload->thread && i < THREADS; i++)
		pthread_create(&threads[i], NULL, workload->thread, NULL);
	if (workload->thread == consume)
		produce();
	for (int i = 0; workload->thread && i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
	unsigned seed = 1;
	for (size_t i = 0; i + 1 < TEXT_SIZE; i++)
		text[i] = (char)('a' + next_random(&seed) % 26);
	percent = argc == 3 ? atol(argv[2]) : 0;
	for (size_t i = 0; i < sizeof workloads / sizeof *workloads; i++) {
		if (percent > 0 && percent <= 250 && !strcmp(argv[1], workloads[i].kind) &&
		    !pipe(queue)) {
			run(&workloads[i]);
			return 0;
		}
	}
	fputs("usage: assorted KIND PERCENT\n", stderr);
	return 2;
}
