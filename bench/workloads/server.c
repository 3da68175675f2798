/* A key-value server of small functions on loopback, and a client that keeps it busy with pipelined
 * requests. The client loads two servers in short turns, so that the machine's changes of speed
 * meet both alike. Usage: server serve | server load SECONDS PORT PORT */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

enum { KEYS = 100000, BUCKETS = 1 << 17, CLIENTS = 4, PIPELINE = 64, LINE = 16 };
enum { BATCH_SIZE = PIPELINE * LINE, BATCH_LIMIT = 4 << 20, SERVERS = 2 };
#define SLICE_SECONDS 0.01

struct entry {
	struct entry *next;
	char key[LINE], value[LINE];
};

static struct entry entries[KEYS], *buckets[BUCKETS];

NOINLINE unsigned mix(unsigned hash, char next)
{
	return (hash ^ (unsigned char)next) * 16777619;
}

NOINLINE struct entry **bucket_of(const char *key)
{
	unsigned hash = 1;
	for (int i = 0; i < LINE; i++)
		hash = mix(hash, key[i]);
	return &buckets[hash % BUCKETS];
}

NOINLINE int has_key(const struct entry *entry, const char *key)
{
	return !memcmp(entry->key, key, LINE);
}

NOINLINE const struct entry *find(const char *key)
{
	const struct entry *entry = *bucket_of(key);
	while (entry && !has_key(entry, key))
		entry = entry->next;
	return entry;
}

NOINLINE void handle(const char *request, char *reply)
{
	const struct entry *entry = find(request);
	memcpy(reply, entry ? entry->value : request, LINE);
}

NOINLINE int serve_batch(int fd)
{
	char requests[BATCH_SIZE], replies[BATCH_SIZE];
	if (recv(fd, requests, BATCH_SIZE, MSG_WAITALL) != BATCH_SIZE)
		return 0;
	for (int at = 0; at < BATCH_SIZE; at += LINE)
		handle(requests + at, replies + at);
	return write(fd, replies, BATCH_SIZE) == BATCH_SIZE;
}

static void write_key(char *to, unsigned number)
{
	snprintf(to, LINE, "key:%011u", number % KEYS);
}

static double seconds_of(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static struct pollfd without_delay(int fd)
{
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	return (struct pollfd){ fd, POLLIN, 0 };
}

static int serve(struct sockaddr_in address)
{
	for (unsigned i = 0; i < KEYS; i++) {
		write_key(entries[i].key, i);
		entries[i].next = *bucket_of(entries[i].key);
		*bucket_of(entries[i].key) = &entries[i];
	}
	struct pollfd clients[CLIENTS];
	socklen_t size = sizeof address;
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	if (bind(listener, (void *)&address, size) || listen(listener, CLIENTS) ||
	    getsockname(listener, (void *)&address, &size))
		return 1;
	printf("%d\n", ntohs(address.sin_port));
	fflush(stdout);
	for (int i = 0; i < CLIENTS; i++)
		clients[i] = without_delay(accept(listener, NULL, NULL));
	double start = seconds_of(CLOCK_THREAD_CPUTIME_ID), requests = 0;
	for (int open = 1; open && poll(clients, CLIENTS, -1) > 0;) {
		for (int i = 0; open && i < CLIENTS; i++) {
			open = !clients[i].revents || serve_batch(clients[i].fd);
			requests += clients[i].revents ? PIPELINE : 0;
		}
	}
	printf("cpu_ns=%.2f\n", (seconds_of(CLOCK_THREAD_CPUTIME_ID) - start) / requests * 1e9);
	return 0;
}

static int compare_floats(const void *left, const void *right)
{
	return (*(const float *)left > *(const float *)right) -
	       (*(const float *)left < *(const float *)right);
}

/* One of the servers, as the client sees it. */
struct target {
	int fds[CLIENTS];
	size_t batches;
	double seconds;
	float latencies[BATCH_LIMIT];
};

/* Keeps a batch under way on each connection for a slice of time, and then collects them. */
static int load_slice(struct target *target, const char *requests)
{
	char replies[BATCH_SIZE];
	double sent[CLIENTS] = { 0 }, start = seconds_of(CLOCK_MONOTONIC), now = start;
	for (size_t turn = 0, pending = 0; !turn || pending; turn++) {
		size_t i = turn % CLIENTS, batch = target->batches + pending;
		if (sent[i]) {
			if (recv(target->fds[i], replies, BATCH_SIZE, MSG_WAITALL) != BATCH_SIZE)
				return 0;
			now = seconds_of(CLOCK_MONOTONIC);
			target->latencies[target->batches++] = (float)(now - sent[i]);
			pending--;
		}
		sent[i] = now - start < SLICE_SECONDS && batch < BATCH_LIMIT ? now : 0;
		pending += sent[i] > 0;
		if (sent[i] &&
		    write(target->fds[i], requests + batch % (KEYS / PIPELINE) * BATCH_SIZE,
			  BATCH_SIZE) < 0)
			return 0;
	}
	target->seconds += now - start;
	return 1;
}

static int load(struct sockaddr_in address, char **ports, double seconds)
{
	static char requests[KEYS * LINE];
	static struct target targets[SERVERS];
	for (size_t i = 0; i < KEYS; i++)
		write_key(requests + i * LINE, (unsigned)i * 7919);
	for (int i = 0; i < SERVERS * CLIENTS; i++) {
		int fd = without_delay(socket(AF_INET, SOCK_STREAM, 0)).fd;
		targets[i / CLIENTS].fds[i % CLIENTS] = fd;
		address.sin_port = htons((uint16_t)atoi(ports[i / CLIENTS]));
		if (connect(fd, (void *)&address, sizeof address))
			return 1;
	}
	for (int slice = 0; slice < SERVERS * (int)(seconds / SLICE_SECONDS); slice++)
		if (!load_slice(&targets[slice % SERVERS], requests))
			return 1;
	for (int i = 0; i < SERVERS; i++) {
		struct target *target = &targets[i];
		qsort(target->latencies, target->batches, sizeof *target->latencies,
		      compare_floats);
		printf("rate%d=%.0f p99_us%d=%.1f\n", i,
		       (double)target->batches * PIPELINE / target->seconds, i,
		       target->latencies[target->batches * 99 / 100] * 1e6);
	}
	return 0;
}

int main(int argc, char **argv)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	return argc == 3 + SERVERS ? load(address, argv + 3, atof(argv[2])) : serve(address);
}
