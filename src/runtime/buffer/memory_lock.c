/* Replaces mlockall. The kernel refuses that call if all the process's mappings together exceed the
 * limit on locked memory, so the buffers that are not in use are unmapped first. They may belong to
 * another copy of the runtime, which is reached as the public API reaches it. */
#include "format/api.h"
#include "runtime/sys/sys.h"

__attribute__((weak, visibility("default"))) int mlockall(int flags)
{
	if (flags & MCL_CURRENT)
		fluoro_forward(API_TRIM_BUFFERS);
	long result = sys(SYS_mlockall, flags);
	if (result) {
		errno = (int)-result;
		return -1;
	}
	if (flags & MCL_CURRENT)
		fluoro_forward(API_UNLOCK_BUFFERS);
	return 0;
}
