#include "compat/xray/runtime/say.h"

#include "runtime/sys/startup.h"

int64_t say_verbosity;

static void say_as(const char *prefix, const char *const *parts)
{
	char message[1024];
	struct text text = text_in(message, sizeof message);
	text_add_all(&text, parts);
	startup_say_as(prefix, message);
}

void say_parts(const char *const *parts)
{
	say_as("fluoro: ", parts);
}

void say_progress_parts(const char *const *parts)
{
	if (say_verbosity < 1)
		return;
	char prefix[32];
	struct text text = text_in(prefix, sizeof prefix);
	text_add(&text, "==");
	text_add_number(&text, (uint64_t)sys(SYS_getpid));
	text_add(&text, "==");
	say_as(prefix, parts);
}
