/* `fluoro view`: writes the viewer and the data of the traces into one HTML file, and opens it in
 * a browser. */
#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include "cli/input.h"
#include "cli/output_file.h"
#include "export/page/data.h"

enum { FLAG_OUTPUT };

static const flag_table flags = {
	[FLAG_OUTPUT] = { "output", 'o', "FILE",
			  "Write there and open no browser (default: the trace's name + .html)" },
	INPUT_FLAGS,
};

/* Embeds the viewer, which cmake/Viewer.cmake assembles from the files in viewer/. */
__asm__(".pushsection .rodata\n"
	"viewer_html: .incbin \"" VIEWER_HTML "\"\n"
	".byte 0\n"
	".popsection");
extern const char viewer_html[] __attribute__((visibility("hidden")));

static bool make_data(const struct args *args, struct output *data, struct error *err)
{
	/* Someone who is sent the page must be able to tell that it shows only part of a trace. */
	string_vec options = { 0 };
	vec_each (given, &args->given) {
		const struct flag *flag = &flags[given->flag];
		if (given->flag != FLAG_OUTPUT && given->flag != INPUT_BINARY)
			vec_push(&options, concat("--", flag->name, flag->value ? " " : NULL,
						  given->value, NULL));
	}
	struct reader reader = { 0 };
	bool made = input_options(args, &reader.options, err) &&
		    page_make_data(&reader, &options, data, err);
	input_say_warnings(&reader);
	reader_free(&reader);
	strings_free(&options);
	return made;
}

static const char *nonempty_env(const char *name)
{
	const char *value = getenv(name);
	return value && *value ? value : NULL;
}

/* Does not wait for it: a browser that was not running before would not exit until closed. */
static int start_browser(const char *browser, const char *path)
{
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
	char *argv[] = { (char *)browser, (char *)path, NULL };
	int error = posix_spawnp(NULL, browser, &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	return error;
}

static void open_page(const char *name)
{
	char *path = lrealpath(name);
	const char *browser = nonempty_env("BROWSER");
	if (!browser && (nonempty_env("DISPLAY") || nonempty_env("WAYLAND_DISPLAY")))
		browser = "xdg-open";
	int error = browser ? start_browser(browser, path) : 0;
	if (!browser)
		say("there is no display for a browser; the page is %s", path);
	else if (error)
		say("cannot run %s (%s); the page is %s", browser, strerror(error), path);
	else
		say("opening %s", path);
	free(path);
}

static bool run(struct args *args, struct error *err)
{
	const char *given = args->values[FLAG_OUTPUT];
	const char *trace = args->count ? args->operands[0] : DEFAULT_TRACE;
	char *path = given ? xstrdup(given) : concat(lbasename(trace), ".html", NULL);
	struct output data = { 0 };
	struct output_file file;
	bool written =
		output_file_open(args, path, false, &file, err) && make_data(args, &data, err) &&
		page_write(&file.stream, viewer_html, data.pending.items, data.pending.count, err);
	written = output_file_close(&file, written, err);
	if (written && !given)
		open_page(path);
	output_finish(&data);
	free(path);
	return written;
}

const struct command view_command = {
	.name = "view",
	.operands = "[TRACE...]",
	.summary = "Make a web page with a timeline, a flame graph and the slowest calls",
	.example = "fluoro view -o server.html server.fluoro",
	.flags = flags,
	.run = run,
};
