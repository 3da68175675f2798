#include "reader/reader.h"

#include "calls/parallel.h"
#include "sites/sled_map.h"

static bool is_foreign(const struct foreign_format *foreign, const char *path)
{
	struct file file;
	struct error ignored;
	if (!foreign || !file_open(path, &file, &ignored))
		return false;
	bool recognised = foreign->recognises(&file);
	file_close(&file);
	return recognised;
}

bool reader_recognises(const struct foreign_format *foreign, const char *path)
{
	struct file file;
	struct error ignored;
	char magic[sizeof TRACE_MAGIC - 1];
	if (!file_open(path, &file, &ignored))
		return false;
	bool native = file_read(&file, 0, sizeof magic, magic) &&
		      !memcmp(magic, TRACE_MAGIC, sizeof magic);
	file_close(&file);
	return native || is_foreign(foreign, path);
}

static struct trace *open_trace(const struct reader *reader, const char *path,
				struct catalog *catalog, struct foreign_names *names,
				struct error *err)
{
	const struct foreign_format *foreign = reader->options.foreign;
	const struct read_filter *filter = &reader->options.filter;
	if (is_foreign(foreign, path))
		return foreign->open(path, catalog, names, err);
	/* A thread's last name can come after the window. */
	if (read_filter_needs_thread_names(filter))
		return trace_open(path, catalog, err);
	return trace_open_window(
		path, catalog,
		(struct time_window){ filter->from, filter->to ? filter->to : UINT64_MAX }, err);
}

static bool replay_trace(const struct reader *reader, struct reader_trace *source,
			 struct sink *sink, struct error *err)
{
	if (source->trace->foreign_format)
		return reader->options.foreign->replay(source->trace, sink, &source->replay, err);
	return calls_replay_in_parallel(source->trace, sink, &source->replay) ||
	       calls_replay(source->trace, sink, &source->replay, err);
}

static void close_trace(struct reader_trace *source)
{
	trace_close(source->trace);
	vec_free(&source->replay.open_stacks);
}

/* A foreign trace's threads, and any thread's last name, are known only once the trace has been
 * read. Those cases need a reading of their own before the real one. */
static bool choose_threads(struct reader *reader, const struct trace *trace, struct error *err)
{
	struct read_filter *filter = &reader->options.filter;
	if (!trace->foreign_format && !read_filter_needs_thread_names(filter)) {
		reader->chosen_threads += read_filter_choose_threads(filter, trace);
		return true;
	}
	struct catalog catalog = { 0 };
	struct reader_trace preview = { .trace = open_trace(reader, trace->path, &catalog, NULL,
							    err) };
	bool read = preview.trace;
	if (read) {
		read = replay_trace(reader, &preview, &muted_sink, err);
		reader->chosen_threads += read_filter_choose_threads(filter, preview.trace);
		close_trace(&preview);
	}
	catalog_free(&catalog);
	return read;
}

static bool replay_filtered(struct reader *reader, struct reader_trace *source, struct sink *sink,
			    struct error *err)
{
	struct read_filter *filter = &reader->options.filter;
	struct trace *trace = source->trace;
	bool by_thread = read_filter_by_thread(filter);
	if (trace->sums_only &&
	    (filter->patterns.count || filter->min_duration || filter->from || filter->to))
		return fail(err, ERROR_USAGE,
			    "%s is a profile: it holds sums, and no calls to select from",
			    trace->path);
	if (trace->sums_only && reader->options.in_order)
		return fail(err, ERROR_CORRUPT,
			    "%s is a profile: it holds sums, and no single calls", trace->path);
	if (filter->compensate && !trace->probe_ps)
		trace_warn(trace,
			   "nothing was compensated: the trace does not say what an event cost");
	if (by_thread && !choose_threads(reader, trace, err))
		return false;
	bool read = replay_trace(reader, source,
				 read_filter_begin(filter, trace, sink, &source->replay), err);
	read_filter_end(filter, trace, &source->replay);
	if (!by_thread)
		reader->chosen_threads += (uint32_t)trace->threads.count;
	return read;
}

/* A program that records itself cannot read debug information, and the recorder does so only when
 * it finishes. Other traces of Fluoro's lack it, so it is taken from the binaries now. A finished
 * one can gain only from a binary that was given, or has supplied names. */
void reader_complete_locations(struct reader *reader)
{
	const struct trace *trace = vec_last(&reader->traces)->trace;
	bool finished = (trace->flags & (TRACE_SELF_RECORDED | TRACE_FINISHED)) == TRACE_FINISHED;
	if (trace->foreign_format)
		reader->completed = reader->catalog.functions.count;
	while (reader->completed < reader->catalog.functions.count) {
		struct function *function = &reader->catalog.functions.items[reader->completed++];
		struct named_object object = { .path = function->object,
					       .build_id = function->build_id };
		struct symbols *symbols =
			finished ? enricher_known_symbols(&reader->enricher, &object)
				 : enricher_symbols(&reader->enricher, &object);
		if (!symbols || *function->file)
			continue;
		struct location location = symbols_locate(symbols, function->address);
		if (location.file) {
			free(function->file);
			function->file = location.file;
			function->line = location.line;
		}
	}
}

static bool read_trace(struct reader *reader, const char *path, struct sink *sink,
		       struct error *err)
{
	const struct reader_options *options = &reader->options;
	struct trace *trace = open_trace(reader, path, &reader->catalog, reader->names, err);
	if (!trace)
		return false;
	vec_push(&reader->traces, (struct reader_trace){ trace,
							 { .progress = options->progress,
							   .in_order = options->in_order },
							 reader->thread_count });
	bool read = replay_filtered(reader, vec_last(&reader->traces), sink, err);
	if (options->progress)
		options->progress(NULL);
	if (!read)
		return false;
	if (trace->foreign_format)
		options->foreign->check_names(reader->names, trace);
	reader_complete_locations(reader);
	if (!trace->events_read)
		trace_warn(trace, "%s holds no events",
			   options->filter.from || options->filter.to ? "that part of the trace"
								      : "the trace");
	reader->thread_count += (uint32_t)trace->threads.count;
	reader->events += trace->events_read;
	reader->probe_ns += (double)trace->events_read * trace->probe_ps / 1000;
	reader->dropped += trace->events_dropped;
	return true;
}

static void gather_warnings(struct reader *reader)
{
	vec_each (source, &reader->traces)
		vec_each (warning, &source->trace->warnings)
			vec_push(&reader->warnings,
				 reader->traces.count > 1
					 ? concat(source->trace->path, ": ", *warning, NULL)
					 : xstrdup(*warning));
	const char *unnamed = NULL;
	vec_each (function, &reader->catalog.functions)
		if (!unnamed && !function->named && *function->object)
			unnamed = function->object;
	enricher_warn(&reader->enricher, unnamed, &reader->warnings);
	if (unnamed)
		vec_push(&reader->warnings,
			 xasprintf("functions of %s are shown by address: it is stripped or was "
				   "out of reach, and no separate debug file was found; give the "
				   "same build with symbols with -m",
				   unnamed));
	read_filter_warn_of_unmatched(&reader->options.filter, &reader->warnings);
}

/* Forgets the latest pass. */
static void rewind_reader(struct reader *reader)
{
	vec_each (source, &reader->traces)
		close_trace(source);
	vec_free(&reader->traces);
	reader->options.filter.functions.count = reader->completed = 0;
	reader->probe_ns = 0;
	reader->events = reader->dropped = reader->thread_count = reader->chosen_threads = 0;
}

bool reader_give_binary(struct enricher *enricher, const char *path, struct error *err)
{
	struct binary binary;
	struct sled_map sites;
	struct error ignored;
	size_t function_count = 0;
	if (!binary_open(path, &binary, err))
		return false;
	char *build_id = binary_build_id(&binary);
	if (!*build_id && sled_map_open(path, &sites, &ignored)) {
		function_count = sites.functions.count;
		sled_map_close(&sites);
	}
	free(build_id);
	enricher_give(enricher, &binary, function_count);
	return true;
}

static bool open_binaries(struct reader *reader, struct error *err)
{
	const struct reader_options *options = &reader->options;
	size_t foreign = 0;
	for (size_t i = 0; options->binaries.count && i < options->path_count; i++)
		foreign += is_foreign(options->foreign, options->paths[i]);
	if (foreign) {
		reader->names = options->foreign->open_names(*vec_last(&options->binaries), err);
		if (!reader->names)
			return false;
	}
	/* The foreign trace's may be no ELF file, and is not expected to fit Fluoro's traces. */
	size_t count = foreign == options->path_count ? 0 : options->binaries.count - (foreign > 0);
	for (size_t i = 0; i < count; i++)
		if (!reader_give_binary(&reader->enricher, options->binaries.items[i], err))
			return false;
	return true;
}

bool reader_read(struct reader *reader, struct sink *sink, struct error *err)
{
	const struct reader_options *options = &reader->options;
	rewind_reader(reader);
	if (!reader->catalog.enricher && !open_binaries(reader, err))
		return false;
	reader->catalog.enricher = &reader->enricher;
	for (size_t i = 0; i < options->path_count; i++)
		if (!read_trace(reader, options->paths[i], sink, err))
			return false;
	if (!reader->passes++)
		gather_warnings(reader);
	return true;
}

void reader_start_over(struct reader *reader)
{
	rewind_reader(reader);
	catalog_free(&reader->catalog);
	reader->catalog = (struct catalog){ 0 };
}

struct thread_origin reader_thread(const struct reader *reader, uint32_t number)
{
	const struct reader_trace *source = vec_last(&reader->traces);
	while (number < source->first_thread)
		source--;
	const struct trace *trace = source->trace;
	const struct trace_thread *thread = &trace->threads.items[number - source->first_thread];
	return (struct thread_origin){ trace, &trace->processes.items[thread->process], thread };
}

void reader_free(struct reader *reader)
{
	rewind_reader(reader);
	if (reader->names)
		reader->options.foreign->close_names(reader->names);
	enricher_free(&reader->enricher);
	vec_free(&reader->options.binaries);
	read_filter_free(&reader->options.filter);
	strings_free(&reader->warnings);
	catalog_free(&reader->catalog);
}
