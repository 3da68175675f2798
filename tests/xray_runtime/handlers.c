/* Handlers, patching and ids within one program. */
#include <errno.h>

#include "seen.h"

static volatile int sink;

TRACED void leaf(void)
{
	sink++;
}

TRACED void outer(void)
{
	leaf();
	BARRIER();
}

TRACED void jumper(void)
{
	sink++;
	leaf();
}

TRACED void maybe_jumper(int jumps)
{
	if (jumps)
		leaf();
}

TRACED_WITH_ARGUMENT void with_argument(uintptr_t value)
{
	sink += (int)value;
}

UNTRACED static void patching(void)
{
	CHECK(__xray_set_handler(see) == 1);
	outer();
	SAW_NOTHING();
	CHECK(__xray_patch() == SUCCESS && __xray_patch() == SUCCESS);
	outer();
	SAW({ ID(outer), ENTRY }, CALL_OF(leaf), { ID(outer), EXIT });
	CHECK(__xray_remove_handler() == 1);
	for (int i = 0; i < 1000; i++)
		outer();
	CHECK(__xray_set_handler(see) == 1 && __xray_unpatch() == SUCCESS);
	outer();
	SAW_NOTHING();
	CHECK(__xray_patch_object(0) == SUCCESS);
	leaf();
	CHECK(__xray_unpatch_object(0) == SUCCESS);
	leaf();
	SAW(CALL_OF(leaf));
}

UNTRACED static void see_once(int32_t id, XRayEntryType type)
{
	see(id, type);
	CHECK(__xray_unpatch_function(id) == SUCCESS);
}

UNTRACED static void one_function(void)
{
	__xray_set_handler(see);
	CHECK(__xray_patch_function(ID(leaf)) == SUCCESS);
	outer();
	SAW(CALL_OF(leaf));
	CHECK(__xray_patch_function_in_object(ID(outer), 0) == SUCCESS);
	CHECK(__xray_unpatch_function_in_object(ID(leaf), 0) == SUCCESS);
	outer();
	SAW(CALL_OF(outer));
	__xray_set_handler(see_once);
	__xray_patch();
	outer();
	outer();
	SAW({ ID(outer), ENTRY }, { ID(leaf), ENTRY });
}

UNTRACED static void ids(void)
{
	int32_t last = (int32_t)__xray_max_function_id();
	CHECK(ID(leaf) && ID(outer) && !ID(see) && __xray_num_objects() == 1);
	for (int32_t id = 1; id <= last; id++)
		CHECK(id_of(__xray_function_address(id)) == id);
	CHECK(!__xray_function_address(0) && !__xray_function_address(last + 1));
	CHECK(!__xray_function_address_in_object(1, 1) && !__xray_max_function_id_in_object(-1));
	CHECK(__xray_patch_function(0) == FAILED && __xray_patch_function(last + 1) == FAILED);
	CHECK(__xray_patch_function(__xray_pack_id(1, 1)) == FAILED);
	CHECK(__xray_patch_object(1) == FAILED);
	CHECK(__xray_pack_id(0x1234567, 0x1fe) == (int32_t)0xfe234567);
	CHECK(__xray_unpack_object_id(-1) == 255 && __xray_unpack_function_id(-1) == 0xffffff);
	static const char names[2][2] = { "a", "a" };
	CHECK(__xray_register_event_type(names[0]) == 0);
	CHECK(__xray_register_event_type(names[1]) == 1);
	CHECK(__xray_register_event_type(names[0]) == 0);
}

UNTRACED static void tail_calls(void)
{
	__xray_set_handler(see);
	__xray_patch();
	jumper();
	if (seen[1].type != TAIL)
		skip("the compiler made no tail call");
	SAW({ ID(jumper), ENTRY }, { ID(jumper), TAIL }, CALL_OF(leaf));
	maybe_jumper(sink);
	SAW({ ID(maybe_jumper), ENTRY }, { ID(maybe_jumper), TAIL }, CALL_OF(leaf));
	maybe_jumper(!sink);
	SAW(CALL_OF(maybe_jumper));
}

static uint64_t last_argument;

UNTRACED static void see_argument(int32_t id, XRayEntryType type, uint64_t argument)
{
	CHECK(id == ID(with_argument) && type == LOG_ARGS_ENTRY);
	last_argument = argument;
}

UNTRACED static void arguments(void)
{
	static const uintptr_t values[] = { (uintptr_t)0xfeedfacef00d, 0, UINTPTR_MAX };
	__xray_set_handler(see);
	CHECK(__xray_set_handler_arg1(see_argument) == 1);
	__xray_patch();
	for (size_t i = 0; i < 3; i++) {
		with_argument(values[i]);
		leaf();
		CHECK(last_argument == values[i]);
		SAW({ ID(with_argument), EXIT }, CALL_OF(leaf));
	}
	CHECK(__xray_remove_handler_arg1() == 1);
	with_argument(1);
	SAW({ ID(with_argument), LOG_ARGS_ENTRY }, { ID(with_argument), EXIT });
}

static char heard[64];

/* Uses whatever a C function may, and needs the stack that one is promised. */
UNTRACED static void trample(void)
{
	_Alignas(2 * sizeof(void *)) char aligned[256];
	char *volatile address = aligned;
	CHECK((uintptr_t)address % (2 * sizeof(void *)) == 0);
	snprintf(address, sizeof aligned, "%f %Lf", sink * 0.37, (long double)sink / 3);
	memset(address, sink, sizeof aligned - (size_t)(sink & 1));
	errno = EILSEQ;
}

UNTRACED static void hear_custom(void *data, size_t size)
{
	trample();
	snprintf(heard, sizeof heard, "%.*s", (int)size, (char *)data);
}

UNTRACED static void hear_typed(size_t type, const void *data, size_t size)
{
	trample();
	snprintf(heard, sizeof heard, "%zu %.*s", type, (int)size, (const char *)data);
}

TRACED void send_custom(const char *text, size_t size)
{
	CUSTOM_EVENT_OF(text, size);
}

/* Each parameter arrives in the register that the sled needs for the one before it. */
TRACED void send_typed(const char *text, size_t size)
{
	TYPED_EVENT_OF(42, text, size);
}

static volatile size_t five = 5;

UNTRACED static const char *after_custom(void)
{
	*heard = '\0';
	send_custom("hello there", five);
	return heard;
}

UNTRACED static const char *after_typed(void)
{
	*heard = '\0';
	send_typed("hello there", five);
	return heard;
}

UNTRACED static void events(void)
{
	CHECK(__xray_set_customevent_handler(hear_custom) == 1);
	CHECK(__xray_set_typedevent_handler(hear_typed) == 1);
	CHECK(!*after_custom() && !*after_typed());
	__xray_patch_function(ID(send_typed));
	CHECK(!*after_custom() && !strcmp(after_typed(), "42 hello"));
	__xray_patch();
	CHECK(!strcmp(after_custom(), "hello") && !strcmp(after_typed(), "42 hello"));
	CHECK(__xray_remove_customevent_handler() == 1 && __xray_remove_typedevent_handler() == 1);
	CHECK(!*after_custom() && !*after_typed());
}

typedef double lanes __attribute__((vector_size(32)));

TRACED lanes scale(lanes values, double factor)
{
	return values * factor;
}

TRACED long double third(long double value)
{
	return value / 3;
}

TRACED double weigh(int a, int b, int c, int d, int e, int f, double x, float y, double z)
{
	errno = a;
	return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * x + 8 * y + 9 * z;
}

UNTRACED static void trample_call(int32_t id, XRayEntryType type)
{
	see(id, type);
	trample();
}

UNTRACED static void trample_argument(int32_t id, XRayEntryType type, uint64_t argument)
{
	trample_call(id, type);
	last_argument = argument;
}

UNTRACED static void registers(void)
{
	volatile int one = 1;
	__xray_set_handler(trample_call);
	__xray_set_handler_arg1(trample_argument);
	__xray_patch();
	lanes scaled = scale((lanes){ one, 2, 3, 4 }, 2 * one);
	CHECK(scaled[0] == 2 && scaled[1] == 4 && scaled[2] == 6 && scaled[3] == 8);
	CHECK(third(one * 9) == 3);
	CHECK(weigh(one, 2 * one, 3 * one, 4 * one, 5 * one, 6 * one, 7 * one, (float)(8 * one),
		    9 * one) == 285);
	with_argument(7);
	CHECK(errno == 1 && last_argument == 7 && seen_count >= 8);
}

MAIN(CASE(patching), CASE(one_function), CASE(ids), CASE(tail_calls), CASE(arguments), CASE(events),
     CASE(registers))
