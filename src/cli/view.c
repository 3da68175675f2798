/* `fluoro view` */
#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include "cli/output_file.h"
#include "cli/view_facts.h"
#include "export/page/page.h"

enum { FLAG_OUTPUT };

static const flag_table flags = {
	[FLAG_OUTPUT] = { "output", 'o', "FILE",
			  "Write there and open no browser (default: the trace's name + .html)" },
	INPUT_FLAGS,
};

/* The build makes that file from viewer/. */
__asm__(".pushsection .rodata\n"
	"viewer_html: .incbin \"" VIEWER_HTML "\"\n"
	".byte 0\n"
	".popsection");
extern const char viewer_html[] __attribute__((visibility("hidden")));

static bool find_landmarks(const struct args *args, notable_call_vec *out, struct error *err)
{
	struct reader reader = { 0 };
	struct slowest_calls scout;
	slowest_calls_init(&scout, &reader.thread_count);
	bool read =
		input_options(args, &reader.options, err) && reader_read(&reader, &scout.sink, err);
	if (read)
		slowest_calls_finish(&scout, OVERVIEW_DETAIL_BUDGET, out);
	slowest_calls_free(&scout);
	reader_free(&reader);
	return read;
}

static void write_data(const struct args *args, const struct reader *reader,
		       struct overview *overview, struct output *out)
{
	struct json json = { .out = out, .shows_controls = true };
	byte_vec slices = { 0 };
	json_object(&json, NULL);
	view_write_facts(&json, args, reader);
	page_write_tables(&json, overview, &reader->catalog);
	page_pack_slices(overview, out->pending.count, &slices);
	page_write_lanes(&json, overview);
	json_end(&json);
	output_write(out, "", 1);
	output_write(out, slices.items, slices.count);
	vec_free(&slices);
}

/* The caller frees `data`, whatever the result. */
static bool make_data(const struct args *args, struct output *data, struct error *err)
{
	notable_call_vec notable_calls;
	if (!find_landmarks(args, &notable_calls, err))
		return false;
	struct reader reader = { 0 };
	struct overview overview;
	overview_init(&overview, &reader.thread_count, notable_calls);
	bool made = input_read(args, &overview.sink, &reader, err);
	if (made)
		write_data(args, &reader, &overview, data);
	overview_free(&overview);
	reader_free(&reader);
	return made;
}

static const char *setting(const char *name)
{
	const char *value = getenv(name);
	return value && *value ? value : NULL;
}

/* Does not wait: a browser that was not running yet stays in the foreground. */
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
	const char *browser = setting("BROWSER");
	if (!browser && (setting("DISPLAY") || setting("WAYLAND_DISPLAY")))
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
