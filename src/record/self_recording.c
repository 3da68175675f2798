#include "record/self_recording.h"

#include "format/arena.h"
#include "trace/writer.h"

/* Says what the program cannot do by itself. */
static void explain(const struct record_options *options, const struct program *program)
{
	const struct {
		const char *name;
		bool given;
	} flags[] = {
		{ "--only and --skip", options->filter->patterns.count },
		{ "--duration", options->duration_ns },
		{ "--delay", options->delay_ns },
		{ "--max-size", options->max_size },
		{ "--min-duration", options->min_duration_ns },
		{ "--max-depth", options->max_depth },
		{ "--overhead", options->budget > 0 },
		{ "--ring and --trigger", options->ring_size },
		{ "--args", options->args.count },
		{ "--resolution", options->resolution_ns },
		{ "--call-sites", options->call_sites },
	};
	char *text = xasprintf("%s is statically linked with another version of libfluoro.a, so it "
			       "records itself, as under " OUTPUT_VARIABLE,
			       program->path);
	options->say(text);
	free(text);
	for (size_t i = 0; i < COUNT_OF(flags); i++) {
		if (!flags[i].given)
			continue;
		text = xasprintf("warning: ignoring %s until the program is linked again",
				 flags[i].name);
		options->say(text);
		free(text);
	}
}

bool self_recording_prepare(const struct record_options *options, const struct program *program,
			    struct error *err)
{
	if (!strcmp(options->output, "-"))
		return fail(err, ERROR_USAGE,
			    "%s has to record itself, which it can only do to a file",
			    program->path);
	/* The file is checked as for any recording. */
	struct trace_writer writer;
	if (!trace_writer_open(options->output, &writer, err))
		return false;
	char *absolute = lrealpath(options->output);
	trace_writer_close(&writer);
	setenv(OUTPUT_VARIABLE, absolute, true);
	free(absolute);
	explain(options, program);
	return true;
}
