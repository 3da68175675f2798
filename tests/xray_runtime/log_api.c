/* What the log functions return, with a mode of the program's own and with the built-in ones. */
#include "seen.h"

static const void *init_options;
static size_t init_numbers, buffers_seen;

#ifdef DEFAULT_OPTIONS
UNTRACED const char *__xray_default_options(void)
{
	return DEFAULT_OPTIONS;
}
#endif

TRACED void leaf(void)
{
	BARRIER();
}

TRACED_WITH_ARGUMENT void with_argument(uintptr_t value)
{
	(void)value;
	BARRIER();
}

UNTRACED static XRayBuffer next_buffer(XRayBuffer previous)
{
	return previous.Size < 2 ? (XRayBuffer){ "ab", previous.Size + 1 } : (XRayBuffer){ 0 };
}

UNTRACED static XRayLogInitStatus init(size_t size, size_t max, void *options, size_t options_size)
{
	init_options = options;
	init_numbers = size * 100 + max * 10 + options_size;
	CHECK(__xray_log_select_mode("mine") == XRAY_REGISTRATION_OK);
	__xray_log_set_buffer_iterator(next_buffer);
	return XRAY_LOG_INITIALIZED;
}

UNTRACED static XRayLogInitStatus finalize(void)
{
	return XRAY_LOG_FINALIZING;
}

UNTRACED static XRayLogFlushStatus flush(void)
{
	return XRAY_LOG_FLUSHING;
}

UNTRACED static void count_buffer(const char *mode, XRayBuffer buffer)
{
	CHECK(!strcmp(mode, __xray_log_get_current_mode()) && buffer.Size > 0);
	buffers_seen++;
}

UNTRACED static size_t buffer_count(void)
{
	buffers_seen = 0;
	CHECK(__xray_log_process_buffers(count_buffer) == XRAY_LOG_FLUSHED);
	return buffers_seen;
}

UNTRACED static void check_nothing_is_installed(void)
{
	CHECK(__xray_log_init(0, 0, NULL, 0) == XRAY_LOG_UNINITIALIZED);
	CHECK(__xray_log_finalize() == XRAY_LOG_UNINITIALIZED);
	CHECK(__xray_log_flushLog() == XRAY_LOG_NOT_FLUSHING);
	CHECK(__xray_log_process_buffers(count_buffer) == XRAY_LOG_NOT_FLUSHING);
	leaf();
	SAW_NOTHING();
}

UNTRACED static void user_mode(void)
{
	const XRayLogImpl mode = { init, finalize, see, flush },
			  partial = { init, NULL, see, flush };
	const char *options = "anything";
	char name[] = "mine";
	__xray_patch();
	check_nothing_is_installed();
	CHECK(__xray_log_register_mode(name, mode) == XRAY_REGISTRATION_OK);
	name[0] = 'n';
	CHECK(__xray_log_register_mode("mine", partial) == XRAY_INCOMPLETE_IMPL);
	CHECK(__xray_log_register_mode("mine", mode) == XRAY_DUPLICATE_MODE);
	CHECK(__xray_log_register_mode("xray-fdr", mode) == XRAY_DUPLICATE_MODE);
	CHECK(__xray_log_select_mode(name) == XRAY_MODE_NOT_FOUND &&
	      !__xray_log_get_current_mode());
	CHECK(__xray_log_init_mode("mine", options) == XRAY_LOG_UNINITIALIZED);
	CHECK(__xray_log_select_mode("mine") == XRAY_REGISTRATION_OK);
	CHECK(__xray_log_init_mode("mine", NULL) == XRAY_LOG_UNINITIALIZED && buffer_count() == 0);
	CHECK(__xray_log_init_mode("mine", options) == XRAY_LOG_INITIALIZED);
	CHECK(init_options == options && init_numbers == 0);
	CHECK(__xray_log_init_mode_bin("mine", options, 8) && init_numbers == 8);
	CHECK(__xray_log_init(1, 2, NULL, 3) && init_numbers == 123 && !init_options);
	leaf();
	SAW(CALL_OF(leaf));
	CHECK(__xray_log_finalize() == XRAY_LOG_FINALIZING && buffer_count() == 2);
	CHECK(__xray_log_flushLog() == XRAY_LOG_FLUSHING);
	__xray_log_remove_buffer_iterator();
	CHECK(buffer_count() == 0);
	__xray_remove_log_impl();
	check_nothing_is_installed();
	CHECK(!strcmp(__xray_log_get_current_mode(), "mine"));
	__xray_set_log_impl(mode);
	leaf();
	SAW(CALL_OF(leaf));
	__xray_set_log_impl(partial);
	check_nothing_is_installed();
	CHECK(!__xray_log_get_current_mode());
}

UNTRACED static void states(void)
{
	const char *mode = operands[0], *options = operands[1];
	CHECK(__xray_log_select_mode(mode) == XRAY_REGISTRATION_OK && __xray_patch() == SUCCESS);
	for (int cycle = 0; cycle < 2; cycle++) {
		leaf();
		CHECK(__xray_log_finalize() == XRAY_LOG_UNINITIALIZED);
		CHECK(__xray_log_flushLog() == XRAY_LOG_NOT_FLUSHING && buffer_count() == 0);
		CHECK(__xray_log_init_mode(mode, options) == XRAY_LOG_INITIALIZED);
		leaf();
		CHECK(__xray_log_init_mode(mode, "") == XRAY_LOG_INITIALIZED);
		CHECK(__xray_log_flushLog() == XRAY_LOG_NOT_FLUSHING && buffer_count() == 0);
		CHECK(__xray_log_finalize() == XRAY_LOG_FINALIZED);
		CHECK(__xray_log_init_mode(mode, options) == XRAY_LOG_FINALIZED);
		CHECK(__xray_log_finalize() == XRAY_LOG_FINALIZED && buffer_count() == 2);
		CHECK(__xray_log_flushLog() == XRAY_LOG_FLUSHED);
	}
}

UNTRACED static void refused(void)
{
	CHECK(__xray_log_select_mode(operands[0]) == XRAY_REGISTRATION_OK);
	CHECK(__xray_log_init(0, 0, operands[1], 0) == XRAY_LOG_UNINITIALIZED);
}

UNTRACED static void see_argument(int32_t id, XRayEntryType type, uint64_t argument)
{
	CHECK(argument == 7);
	see(id, type);
}

/* Run in basic mode, whose log then has one call of `leaf` and the exit of `with_argument`. */
UNTRACED static void take_over(void)
{
	__xray_set_handler_arg1(see_argument);
	with_argument(7);
	CHECK(__xray_log_finalize() == XRAY_LOG_FINALIZED);
	CHECK(__xray_log_flushLog() == XRAY_LOG_FLUSHED && buffer_count() == 0);
	leaf();
	__xray_set_handler(see);
	leaf();
	SAW({ ID(with_argument), LOG_ARGS_ENTRY }, CALL_OF(leaf));
}

UNTRACED static void call(void)
{
	leaf();
}

MAIN(CASE(user_mode), CASE(states), CASE(refused), CASE(take_over), CASE(call))
