/* The API in a program that has nothing to patch. */
#include "seen.h"

UNTRACED static void refused(void)
{
	__xray_init();
	CHECK(!__xray_set_handler(see) && !__xray_remove_handler());
	CHECK(__xray_patch() == NOT_INITIALIZED && __xray_unpatch() == NOT_INITIALIZED);
	CHECK(__xray_patch_function(1) == FAILED);
	CHECK(!__xray_max_function_id() && !__xray_num_objects());
}

UNTRACED static void idle(void)
{
}

MAIN(CASE(refused), CASE(idle))
