#include "export/pprof.h"

#include <xxhash.h>
#include <zlib.h>

#include "export/proto.h"

/* Field numbers, by message. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_TIME = 9,
	PROFILE_DURATION,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_TYPE,
};
enum { TYPE_NAME = 1, TYPE_UNIT, SAMPLE_LOCATIONS = 1, SAMPLE_VALUES };
enum { MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_BUILD_ID, MAPPING_HAS_FUNCTIONS };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_LINE = 4, LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4, FUNCTION_LINE };

enum { BATCH_SIZE = 64 << 10, GZIP_WINDOW = MAX_WBITS + 16, GZIP_MEMORY_LEVEL = 8 };

struct pprof_writer {
	struct output *out;
	const struct catalog *catalog;
	z_stream gzip;
	byte_vec profile, outer, inner;      /* messages being built, outermost first */
	struct map strings, mappings;        /* by hash, to the index */
	uint32_t *locations, location_count; /* by function; 0 until it is written */
	/* The locations of the current path, innermost first: it grows toward the front. */
	byte_vec path;
	VEC(size_t) lengths; /* of the path at each depth */
};

static void compress_profile(struct pprof_writer *writer, int flush)
{
	z_stream *gzip = &writer->gzip;
	gzip->next_in = writer->profile.items;
	gzip->avail_in = (uInt)writer->profile.count;
	do {
		gzip->next_out = output_reserve(writer->out, BATCH_SIZE);
		gzip->avail_out = BATCH_SIZE;
		deflate(gzip, flush);
		output_commit(writer->out, gzip->next_out);
	} while (!gzip->avail_out);
	writer->profile.count = 0;
}

/* Entries of the string table may come between other fields, so each is written at its first
 * use. */
static uint64_t string_index(struct pprof_writer *writer, const char *text)
{
	uint64_t key = XXH3_64bits(text, strlen(text));
	if (*text && !map_get(&writer->strings, key))
		proto_add_text(&writer->profile, PROFILE_STRING, text);
	return *text ? map_intern(&writer->strings, key) : 0;
}

static void write_sample_type(struct pprof_writer *writer, const char *name, const char *unit)
{
	proto_add_number(&writer->outer, TYPE_NAME, string_index(writer, name));
	proto_add_number(&writer->outer, TYPE_UNIT, string_index(writer, unit));
	proto_add_message(&writer->profile, PROFILE_SAMPLE_TYPE, &writer->outer);
}

static void write_facts(struct pprof_writer *writer, const struct reader *reader,
			enum tree_weight part, enum folded_weight weight)
{
	static const char *const parts[] = { [WEIGHT_TIME] = "time",
					     [WEIGHT_CPU] = "cpu",
					     [WEIGHT_WAIT] = "wait",
					     [WEIGHT_BLOCKED] = "blocked",
					     [WEIGHT_PREEMPTED] = "preempted" };
	uint64_t earliest = 0, duration = 0;
	vec_each (source, &reader->traces) {
		uint64_t wall_ns = source->trace->wall_ns;
		if (wall_ns && (!earliest || wall_ns < earliest))
			earliest = wall_ns;
		duration += trace_end(source->trace);
	}
	proto_add_text(&writer->profile, PROFILE_STRING, "");
	write_sample_type(writer, "calls", "count");
	write_sample_type(writer, parts[part], "nanoseconds");
	proto_add_number(&writer->profile, PROFILE_DEFAULT_TYPE,
			 string_index(writer, weight == FOLDED_TIME ? parts[part] : "calls"));
	proto_add_number(&writer->profile, PROFILE_TIME, earliest);
	proto_add_number(&writer->profile, PROFILE_DURATION, duration);
	vec_each (warning, &reader->warnings)
		proto_add_number(&writer->profile, PROFILE_COMMENT, string_index(writer, *warning));
}

static uint64_t mapping_id(struct pprof_writer *writer, const struct function *function)
{
	uint64_t file = string_index(writer, function->object);
	uint64_t build_id = string_index(writer, function->build_id);
	uint64_t key = map_pair((uint32_t)file, (uint32_t)build_id);
	if (!map_get(&writer->mappings, key)) {
		proto_add_number(&writer->outer, MAPPING_ID, map_intern(&writer->mappings, key));
		proto_add_number(&writer->outer, MAPPING_FILE, file);
		proto_add_number(&writer->outer, MAPPING_BUILD_ID, build_id);
		/* Otherwise pprof looks for the binary to take names from. */
		proto_add_number(&writer->outer, MAPPING_HAS_FUNCTIONS, true);
		proto_add_message(&writer->profile, PROFILE_MAPPING, &writer->outer);
	}
	return map_get(&writer->mappings, key);
}

/* The system name is left out, so that pprof keeps the name as it is and does not merge
 * overloads. */
static uint32_t write_location(struct pprof_writer *writer, const struct function *function)
{
	uint32_t id = ++writer->location_count;
	uint64_t mapping = mapping_id(writer, function);
	proto_add_number(&writer->outer, FUNCTION_ID, id);
	proto_add_number(&writer->outer, FUNCTION_NAME, string_index(writer, function->name));
	proto_add_number(&writer->outer, FUNCTION_FILE, string_index(writer, function->file));
	proto_add_number(&writer->outer, FUNCTION_LINE, function->line);
	proto_add_message(&writer->profile, PROFILE_FUNCTION, &writer->outer);

	proto_add_number(&writer->inner, LINE_FUNCTION, id);
	proto_add_number(&writer->inner, LINE_NUMBER, function->line);
	proto_add_number(&writer->outer, LOCATION_ID, id);
	proto_add_number(&writer->outer, LOCATION_MAPPING, mapping);
	proto_add_message(&writer->outer, LOCATION_LINE, &writer->inner);
	proto_add_message(&writer->profile, PROFILE_LOCATION, &writer->outer);
	return id;
}

/* Puts the node in front of its parent's path, and returns where that now starts. */
static const uint8_t *extend_path(struct pprof_writer *writer, const struct tree_node *node)
{
	uint32_t *location = &writer->locations[node->function];
	if (!*location)
		*location =
			write_location(writer, &writer->catalog->functions.items[node->function]);
	uint8_t encoded[VARINT_MAX_SIZE];
	size_t size = (size_t)(store_varint(encoded, *location) - encoded);
	size_t length = writer->lengths.items[node->depth - 1] + size;
	writer->lengths.items[node->depth] = length;
	return memcpy(writer->path.items + writer->path.count - length, encoded, size);
}

static bool write_sample(void *context, const struct tree_node *node)
{
	struct pprof_writer *writer = context;
	const uint8_t *path = extend_path(writer, node);
	proto_add_bytes(&writer->outer, SAMPLE_LOCATIONS, path, writer->lengths.items[node->depth]);
	bytes_append_varint(&writer->inner, node->calls);
	bytes_append_varint(&writer->inner, node->self);
	proto_add_message(&writer->outer, SAMPLE_VALUES, &writer->inner);
	proto_add_message(&writer->profile, PROFILE_SAMPLE, &writer->outer);
	if (writer->profile.count >= BATCH_SIZE)
		compress_profile(writer, Z_NO_FLUSH);
	return !writer->out->failure.kind;
}

static void *allocate(void *context, uInt count, uInt size)
{
	(void)context;
	return xcalloc(count, size);
}

void pprof_write(struct output *out, const struct tree *tree, const struct reader *reader,
		 enum folded_weight weight)
{
	const struct catalog *catalog = &reader->catalog;
	struct pprof_writer writer = {
		.out = out,
		.catalog = catalog,
		.gzip.zalloc = allocate,
		.locations = xcalloc(catalog->functions.count, sizeof *writer.locations),
	};
	size_t depth = 0;
	vec_each (node, &tree->nodes)
		depth = MAX(depth, node->depth);
	vec_extend(&writer.lengths, depth + 1);
	vec_extend(&writer.path, depth * VARINT_MAX_SIZE);
	deflateInit2(&writer.gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, GZIP_MEMORY_LEVEL,
		     Z_DEFAULT_STRATEGY);
	write_facts(&writer, reader, tree->weight, weight);
	tree_walk(tree, write_sample, &writer);
	compress_profile(&writer, Z_FINISH);
	deflateEnd(&writer.gzip);
	vec_free(&writer.profile);
	vec_free(&writer.outer);
	vec_free(&writer.inner);
	vec_free(&writer.path);
	vec_free(&writer.lengths);
	map_free(&writer.strings);
	map_free(&writer.mappings);
	free(writer.locations);
}
