#include "cli/text/terminal.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

#include "base/escape.h"
#include "base/memory.h"
#include "base/shorten.h"

/* Templates can make a name tens of thousands of characters long, which helps no reader. */
enum { LONGEST_NAME = 160 };

static bool whole_names;

static bool is_capable(int fd)
{
	const char *kind = getenv("TERM");
	return isatty(fd) && !(kind && !strcmp(kind, "dumb"));
}

const char *terminal_style(enum style style)
{
	static const char *const sequences[] = { "\033[0m", "\033[1m", "\033[2m", "\033[33m" };
	static int coloured = -1;
	if (coloured < 0) {
		const char *refusal = getenv("NO_COLOR");
		coloured = is_capable(STDOUT_FILENO) && !(refusal && *refusal);
	}
	return coloured ? sequences[style] : "";
}

size_t terminal_width(void)
{
	struct winsize size;
	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size))
		return SIZE_MAX;
	return size.ws_col ? size.ws_col : 80;
}

size_t terminal_text_width(const char *text)
{
	char *plain = escape_plain(text, "");
	size_t width = text_columns(plain);
	free(plain);
	return width;
}

void terminal_keep_whole_names(bool whole)
{
	whole_names = whole;
}

char *terminal_fit_name(const char *name, size_t width)
{
	char *plain = escape_plain(name, "");
	if (!whole_names)
		shorten_name(plain, MIN(width, LONGEST_NAME));
	return plain;
}

size_t terminal_print_name(const char *name, size_t width)
{
	char *plain = terminal_fit_name(name, width);
	fputs(plain, stdout);
	width = text_columns(plain);
	free(plain);
	return width;
}

void terminal_end_with_name(const char *name, int used)
{
	enum { NARROWEST_NAME = 16 };
	size_t taken = (size_t)MAX(used, 0);
	terminal_print_name(name, MAX(terminal_width(), taken + NARROWEST_NAME) - taken);
	putchar('\n');
}

static struct {
	int64_t next_ms;
	bool drawn;
} progress;

void progress_show(uint64_t done, uint64_t total)
{
	enum { BAR_WIDTH = 30, FIRST_AFTER_MS = 300, EVERY_MS = 100 };
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	int64_t ms = now.tv_sec * 1000 + now.tv_nsec / 1000000;
	if (!progress.next_ms)
		progress.next_ms = is_capable(STDERR_FILENO) ? ms + FIRST_AFTER_MS : INT64_MAX;
	if (ms < progress.next_ms)
		return;
	double share = (double)MIN(done, total) / (double)MAX(total, 1);
	fprintf(stderr, "\rReading [%-*.*s] %3.0f%%", BAR_WIDTH, (int)(share * (int)BAR_WIDTH),
		"##############################", share * 100);
	progress.next_ms = ms + EVERY_MS;
	progress.drawn = true;
}

void progress_clear(void)
{
	if (progress.drawn)
		fputs("\r\033[K", stderr);
	progress.drawn = false;
}
