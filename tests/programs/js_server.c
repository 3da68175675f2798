/* A JavaScript server on Duktape that answers 300 requests. Request 70 sleeps, 150 makes a regular
 * expression backtrack, and 230 collects garbage. */
#include <stdio.h>
#include <time.h>

#include "duktape.h"

static const char script[] =
	"var sessions = [];\n"
	"for (var i = 0; i < 60000; i++) sessions.push({id: i, cart: [i]});\n"
	"function handle(id) {\n"
	"  var user = id == 150 ? 'aaaaaaaaaaaaaaaaaa!' : 'aaa';\n"
	"  var valid = /^(a+)+$/.test(user), rows = [];\n"
	"  for (var i = 0; i < 10; i++) rows.push({id: id + i, name: 'row' + i});\n"
	"  if (id == 70) pause(60);\n"
	"  if (id == 230) Duktape.gc();\n"
	"  return JSON.stringify({valid: valid, rows: rows});\n"
	"}\n";

static duk_ret_t native_pause(duk_context *engine)
{
	nanosleep(&(struct timespec){ .tv_nsec = duk_get_int(engine, 0) * 1000000L }, NULL);
	return 0;
}

__attribute__((noinline, xray_always_instrument, xray_log_args(1))) size_t
handle_request(long id, duk_context *engine)
{
	duk_get_global_string(engine, "handle");
	duk_push_int(engine, (int)id);
	duk_call(engine, 1);
	size_t size = duk_get_length(engine, -1);
	duk_pop(engine);
	return size;
}

int main(void)
{
	duk_context *engine = duk_create_heap_default();
	duk_push_c_function(engine, native_pause, 1);
	duk_put_global_string(engine, "pause");
	duk_eval_string_noresult(engine, script);
	size_t sent = 0;
	for (long id = 0; id < 300; id++)
		sent += handle_request(id, engine);
	printf("%zu\n", sent);
	return 0;
}
