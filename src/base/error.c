#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_set(struct error *err, enum error_kind kind, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	vsnprintf(err->text, sizeof err->text, format, args);
	va_end(args);
	err->kind = kind;
}

void error_set_os(struct error *err, const char *format, ...)
{
	const char *cause = strerror(errno);
	char action[sizeof err->text - 128];
	va_list args;
	va_start(args, format);
	vsnprintf(action, sizeof action, format, args);
	va_end(args);
	error_set(err, ERROR_OS, "%s: %s", action, cause);
}
