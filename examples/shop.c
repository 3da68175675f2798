/* A shop's server, with its customers in the same process. It answers 2,000 requests in two
 * threads, and two of them take far longer than the others. scripts/demo finds out why. */
#define _GNU_SOURCE
#include <fluoro/fluoro.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

/* The compiler would inline functions this small, and an inlined function has no calls. */
#define NOINLINE __attribute__((noinline))
#define LOG_FIRST_ARGUMENT __attribute__((xray_always_instrument, xray_log_args(1)))

enum { REQUESTS = 2000, WORKERS = 2, PRODUCTS = 40, TEXT_SIZE = 64, REPLY_SIZE = 4096 };

static struct product {
	char title[TEXT_SIZE];
	int cents;
} products[PRODUCTS];

static pthread_mutex_t products_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t update_begun;

struct request {
	char path[TEXT_SIZE], query[TEXT_SIZE];
};

struct results {
	const struct product *found[PRODUCTS];
	size_t count;
};

NOINLINE static void stock_shelves(void)
{
	static const char *const makes[] = { "green", "steel", "sleek", "deep", "teeny" };
	static const char *const goods[] = { "teakettle", "beekeeper's sleeve", "cheese sieve",
					     "needle set" };
	for (int i = 0; i < PRODUCTS; i++) {
		snprintf(products[i].title, TEXT_SIZE, "%s %s, between seventeen recent ones",
			 makes[i % 5], goods[i % 4]);
		products[i].cents = 499 + i * 731 % 5000;
	}
}

NOINLINE static bool parse_request(const char *line, struct request *out)
{
	return sscanf(line, "GET %63[^?]?q=%63s", out->path, out->query) == 2;
}

/* A '*' stands for any text. Each one tries every length, so that many of them take very long. */
NOINLINE static bool match_wildcards(const char *pattern, const char *text)
{
	for (; *pattern && *pattern != '*'; pattern++, text++)
		if (*pattern != *text)
			return false;
	if (!*pattern)
		return true;
	for (; *text; text++)
		if (match_wildcards(pattern + 1, text))
			return true;
	return false;
}

NOINLINE static void search_products(const char *query, struct results *out)
{
	out->count = 0;
	pthread_mutex_lock(&products_lock);
	for (int i = 0; i < PRODUCTS; i++)
		if (match_wildcards(query, products[i].title))
			out->found[out->count++] = &products[i];
	pthread_mutex_unlock(&products_lock);
}

/* The supplier takes a while to answer. */
NOINLINE static int ask_supplier(void)
{
	usleep(15000);
	return 10;
}

/* It keeps the lock while it waits for the answer. */
NOINLINE static void *update_prices(void *unused)
{
	pthread_setname_np(pthread_self(), "prices");
	pthread_mutex_lock(&products_lock);
	sem_post(&update_begun);
	int rise = ask_supplier();
	for (int i = 0; i < PRODUCTS; i++)
		products[i].cents += rise;
	pthread_mutex_unlock(&products_lock);
	return unused;
}

static int compare_prices(const void *left, const void *right)
{
	return (*(const struct product *const *)left)->cents -
	       (*(const struct product *const *)right)->cents;
}

NOINLINE static int render_product(const struct product *product, char *to)
{
	return sprintf(to, "%s: %d.%02d\n", product->title, product->cents / 100,
		       product->cents % 100);
}

NOINLINE static size_t render_page(struct results *results, char *reply)
{
	qsort(results->found, results->count, sizeof(const struct product *), compare_prices);
	char *end = reply + sprintf(reply, "%zu found\n", results->count);
	for (size_t i = 0; i < results->count; i++)
		end += render_product(results->found[i], end);
	return (size_t)(end - reply);
}

NOINLINE LOG_FIRST_ARGUMENT size_t handle_request(long id, const char *line, char *reply)
{
	struct request request;
	struct results results;
	fluoro_mark(line, (uint64_t)id);
	if (!parse_request(line, &request))
		return (size_t)sprintf(reply, "bad request\n");
	search_products(request.query, &results);
	return render_page(&results, reply);
}

struct message {
	long id;
	char line[2 * TEXT_SIZE];
};

static void *serve(void *connection)
{
	int fd = *(int *)connection;
	char reply[REPLY_SIZE];
	for (struct message message; read(fd, &message, sizeof message) > 0;)
		if (write(fd, reply, handle_request(message.id, message.line, reply)) < 0)
			break;
	return NULL;
}

/* The customers are not part of the server, so they are left out of the trace. */
__attribute__((xray_never_instrument)) int main(void)
{
	static const char *const queries[] = { "green", "steel*set", "sleek", "deep*sieve",
					       "teeny" };
	int sockets[WORKERS][2];
	pthread_t workers[WORKERS], updater;
	sem_init(&update_begun, 0, 0);
	stock_shelves();
	for (int i = 0; i < WORKERS; i++) {
		if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets[i]) ||
		    pthread_create(&workers[i], NULL, serve, &sockets[i][1])) {
			fputs("shop: cannot start a worker\n", stderr);
			return EXIT_FAILURE;
		}
	}
	double sum = 0, longest = 0;
	for (long id = 1; id <= REQUESTS; id++) {
		struct message message = { .id = id };
		struct timespec start, end;
		char reply[REPLY_SIZE];
		int fd = sockets[id % WORKERS][0];
		snprintf(message.line, sizeof message.line, "GET /search?q=%s",
			 id == 1337 ? "*e*e*e*e*e*e*z" : queries[id % 5]);
		if (id == 500 && !pthread_create(&updater, NULL, update_prices, NULL)) {
			pthread_detach(updater);
			sem_wait(&update_begun);
		}
		clock_gettime(CLOCK_MONOTONIC, &start);
		if (write(fd, &message, sizeof message) < 0 || read(fd, reply, sizeof reply) <= 0) {
			perror("shop: no answer");
			return EXIT_FAILURE;
		}
		clock_gettime(CLOCK_MONOTONIC, &end);
		double ms = (double)(end.tv_sec - start.tv_sec) * 1e3 +
			    (double)(end.tv_nsec - start.tv_nsec) / 1e6;
		sum += ms;
		longest = ms > longest ? ms : longest;
	}
	for (int i = 0; i < WORKERS; i++) {
		close(sockets[i][0]);
		pthread_join(workers[i], NULL);
	}
	printf("%d requests: the slowest took %.0f ms, the others %.2f ms on average\n", REQUESTS,
	       longest, (sum - longest) / (REQUESTS - 1));
	return EXIT_SUCCESS;
}
