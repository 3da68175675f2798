/* Linked with a library that has `linked`, which needs one that has `needed`. */
#include <dlfcn.h>

#include "seen.h"

void linked(void);
void needed(void);

TRACED void local(void)
{
	linked();
	BARRIER();
}

#define CALL_OF_LINKED                                                                             \
	{ ID(linked), ENTRY }, CALL_OF(needed),                                                    \
	{                                                                                          \
		ID(linked), EXIT                                                                   \
	}

UNTRACED static void call(void)
{
	local();
}

UNTRACED static void premain(void)
{
	__xray_set_handler(see);
	local();
	SAW({ ID(local), ENTRY }, CALL_OF_LINKED, { ID(local), EXIT });
}

UNTRACED static void patching(void)
{
	CHECK(__xray_num_objects() == 3 && ID(local) == 1);
	CHECK(ID(needed) == __xray_pack_id(1, 1) && ID(linked) == __xray_pack_id(1, 2));
	__xray_set_handler(see);
	local();
	SAW_NOTHING();
	CHECK(__xray_patch() == SUCCESS);
	premain();
	CHECK(__xray_unpatch_object(2) == SUCCESS && __xray_unpatch_function(1) == SUCCESS);
	local();
	SAW(CALL_OF(needed));
	CHECK(__xray_unpatch() == SUCCESS && __xray_patch_function(ID(linked)) == SUCCESS);
	local();
	SAW(CALL_OF(linked));
}

/* Run with patch_premain. */
UNTRACED static void opening(void)
{
	__xray_set_handler(see);
	for (int32_t object = 3; object < 5; object++) {
		void *handle = dlopen(operands[0], RTLD_NOW | (object % 2 ? RTLD_GLOBAL : 0));
		CHECK(handle != NULL);
		void (*opened)(void) = (void (*)(void))dlsym(handle, "opened");
		CHECK(ID(opened) == __xray_pack_id(1, object));
		opened();
		CHECK(__xray_unpatch() == SUCCESS);
		opened();
		CHECK(__xray_patch() == SUCCESS);
		opened();
		SAW(CALL_OF(opened), CALL_OF(opened));
		dlclose(handle);
		CHECK(__xray_unpatch() == SUCCESS && __xray_patch_object(object) == FAILED);
		CHECK(__xray_max_function_id_in_object(object) == 1 && !ID(opened));
	}
}

UNTRACED static void opening_late(void)
{
	__xray_set_handler(see);
	__xray_patch();
	void *handle = dlopen(operands[0], RTLD_NOW);
	CHECK(handle != NULL);
	((void (*)(void))dlsym(handle, "opened"))();
	SAW_NOTHING();
	printf("%zu\n", __xray_num_objects());
}

MAIN(CASE(call), CASE(premain), CASE(patching), CASE(opening), CASE(opening_late))
