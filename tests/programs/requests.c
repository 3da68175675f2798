/* Marks, spans and a logged argument. With a number, also that many marks with different names. */
#include <fluoro/fluoro.h>
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

static volatile unsigned long sink;

NOINLINE void parse(void)
{
	sink++;
}

NOINLINE __attribute__((xray_always_instrument, xray_log_args(1))) void handle(unsigned long id)
{
	fluoro_mark("cache \"miss\",\n\xff", id);
	fluoro_span_begin("=parsing, <b>", 0);
	parse();
	fluoro_span_end();
	sink++;
}

/* The span outlasts the call that begins it. */
NOINLINE void accept_request(unsigned long id)
{
	fluoro_span_begin("request", id);
	sink++;
}

int main(int argc, char **argv)
{
	static const unsigned long ids[] = { 7, -1UL };
	for (long i = argc > 1 ? strtol(argv[1], NULL, 10) : 0; i > 0; i--) {
		char name[32];
		snprintf(name, sizeof name, "%ld", i);
		fluoro_mark(name, 0);
		if (i % 50000 == 0)
			parse();
	}
	for (int i = 0; i < 2; i++) {
		accept_request(ids[i]);
		handle(ids[i]);
		fluoro_span_end();
	}
	fluoro_name_thread("late \"name\"\xfe");
	return 0;
}
