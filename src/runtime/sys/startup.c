#include "runtime/sys/startup.h"

#include <signal.h>
#include <sys/auxv.h>
#include <sys/uio.h>
#include <unistd.h>

#include "runtime/sys/sys.h"

char **startup_arguments;
uintptr_t startup_stack_top;
static char **variables;
static struct file_status standard_error;
static bool has_standard_error;

void startup_keep_late(uintptr_t stack_top, char **environment)
{
	static char *none[1];
	startup_arguments = none;
	startup_stack_top = stack_top;
	variables = environment;
	sys_page_size = startup_auxiliary(AT_PAGESZ);
}

void startup_keep(char **arguments, char **environment)
{
	startup_keep_late((uintptr_t)arguments, environment);
	startup_arguments = arguments;
	has_standard_error = sys_status(STDERR_FILENO, &standard_error);
}

uintptr_t startup_auxiliary(unsigned long type)
{
	/* Sanitizers replace getauxval, so glibc's other name for it comes first. */
	int saved = errno;
	uintptr_t value = __getauxval ? __getauxval(type) : getauxval(type);
	errno = saved;
	return value;
}

const char *startup_variable(const char *name)
{
	if (startup_auxiliary(AT_SECURE))
		return NULL;
	for (char **entry = variables; entry && *entry; entry++) {
		const char *rest = text_after(*entry, name);
		if (rest && *rest == '=')
			return rest[1] ? rest + 1 : NULL;
	}
	return NULL;
}

void startup_say(const char *message)
{
	startup_say_as("fluoro: ", message);
}

void startup_say_as(const char *prefix, const char *message)
{
	struct file_status now;
	if (!has_standard_error || !sys_status(STDERR_FILENO, &now) ||
	    now.inode != standard_error.inode)
		return;
	struct iovec parts[] = { { (char *)prefix, text_length(prefix) },
				 { (char *)message, text_length(message) },
				 { "\n", 1 } };
	BLOCK_SIGNALS_IN_SCOPE();
	long result = sys(SYS_writev, STDERR_FILENO, parts, COUNT_OF(parts));
	if (result == -EPIPE || result == -EFBIG)
		signals_discard(result == -EPIPE ? SIGPIPE : SIGXFSZ);
}
