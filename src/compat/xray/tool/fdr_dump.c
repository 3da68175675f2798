/* `fluoro-xray fdr-dump`: prints the records of an FDR log in the order of the file. With --verify
 * it groups the buffers, which XRay calls blocks here, by thread, and checks the order of their
 * records. */
#include <inttypes.h>
#include <unistd.h>

#include "base/escape.h"
#include "compat/xray/formats/fdr_record.h"
#include "compat/xray/tool/options.h"

enum { VERIFY };

static const struct tool_option options[] = {
	[VERIFY] = { "verify", NULL, OPTION_BOOL, 0,
		     "Group buffers by thread and check their order", NULL },
	{ 0 },
};

static void print_data(const struct fdr_record *record)
{
	printf("size = %u, data = '", record->size);
	if (isatty(STDOUT_FILENO)) {
		char *plain = escape_bytes(record->data, record->size, "");
		fputs(plain, stdout);
		free(plain);
	} else {
		fwrite(record->data, 1, record->size, stdout);
	}
	/* XRay leaves a typed event's bracket open. */
	fputs(record->type == FDR_TYPED_EVENT ? "'" : "'>", stdout);
}

static void print_record(const struct fdr_record *record, unsigned version)
{
	static const char *const kinds[] = { "Enter", "Exit", "Tail Exit", "Enter With Arg" };
	switch (record->type) {
	case FDR_EXTENTS:
		printf("<Buffer: size = %" PRIu64 " bytes>", record->value);
		break;
	case FDR_NEW_BUFFER:
	case FDR_PID:
		printf("<%s: %d>", record->type == FDR_PID ? "PID" : "Thread ID", record->id);
		break;
	case FDR_WALL_TIME:
		printf("<Wall Time: seconds = %" PRIu64 ".%06u>", record->value,
		       record->microseconds);
		break;
	case FDR_NEW_CPU:
		printf("<CPU: id = %u, tsc = %" PRIu64 ">", record->cpu, record->value);
		break;
	case FDR_TSC_WRAP:
		printf("<TSC Wrap: base = %" PRIu64 ">", record->value);
		break;
	case FDR_FUNCTION:
		printf("<Function %s: #%d delta = +%" PRId64 ">", kinds[record->kind], record->id,
		       record->delta);
		break;
	case FDR_ARGUMENT:
		printf("<Call Argument: data = %" PRIu64 " (hex = 0x%" PRIx64 ")>", record->value,
		       record->value);
		break;
	case FDR_CUSTOM_EVENT:
		if (version < XRAY_FDR_VERSION)
			printf("<Custom Event: tsc = %" PRIu64 ", cpu = %u, ", record->value,
			       record->cpu);
		else
			printf("<Custom Event: delta = +%" PRId64 ", ", record->delta);
		print_data(record);
		break;
	case FDR_TYPED_EVENT:
		printf("<Typed Event: delta = +%" PRId64 ", type = %u, ", record->delta,
		       record->event_type);
		print_data(record);
		break;
	default:
		fputs("<End of Buffer>", stdout);
	}
	putchar('\n');
}

static bool dump(struct fdr_file *fdr, struct error *err)
{
	for (struct fdr_record record; fdr->offset < fdr->view.file.size;) {
		if (!fdr_scan(fdr, &record, err))
			return false;
		print_record(&record, fdr->header.version);
	}
	return true;
}

struct fdr_block {
	uint64_t start, end;
	uint64_t extent_end; /* what `fdr_file.end` was at `start` */
	int32_t pid, tid;
};

typedef VEC(struct fdr_block) block_vec;

static bool list_blocks(struct fdr_file *fdr, block_vec *blocks, struct error *err)
{
	for (struct fdr_record record; fdr->offset < fdr->view.file.size;) {
		struct fdr_block block = { .start = fdr->offset, .extent_end = fdr->end };
		if (!fdr_scan(fdr, &record, err))
			return false;
		if (record.type == FDR_EXTENTS)
			continue;
		if (record.type == FDR_NEW_BUFFER || !blocks->count)
			vec_push(blocks, block);
		if (record.type == FDR_NEW_BUFFER)
			vec_last(blocks)->tid = record.id;
		if (record.type == FDR_PID)
			vec_last(blocks)->pid = record.id;
		vec_last(blocks)->end = fdr->offset;
	}
	return true;
}

static int compare_blocks(const void *left, const void *right)
{
	const struct fdr_block *a = left, *b = right;
	if (a->pid != b->pid)
		return COMPARE(a->pid, b->pid);
	return a->tid != b->tid ? COMPARE(a->tid, b->tid) : COMPARE(a->start, b->start);
}

/* What XRay prints before a record, which depends on the previous one. */
static const char *lead_in(enum fdr_type previous, enum fdr_type type)
{
	bool after_metadata = previous == FDR_NEW_CPU || previous == FDR_TSC_WRAP;
	switch (type) {
	case FDR_NEW_BUFFER:
		return "\n[New Block]\nPreamble: \n";
	case FDR_NEW_CPU:
		if (previous == FDR_WALL_TIME || previous == FDR_PID)
			return "\nBody:\n ";
		return previous == FDR_FUNCTION ? "\nMetadata:  " : " ";
	case FDR_TSC_WRAP:
		return previous == FDR_FUNCTION ? "\nMetadata: " : " ";
	case FDR_FUNCTION:
		return after_metadata ? "\n-  " : "-  ";
	case FDR_CUSTOM_EVENT:
	case FDR_TYPED_EVENT:
		return after_metadata ? "\n*  " : "*  ";
	case FDR_ARGUMENT:
		return " : ";
	case FDR_END_OF_BUFFER:
		return " *** ";
	default:
		return "";
	}
}

static bool verify_block(struct fdr_file *fdr, const struct fdr_block *block, struct error *err)
{
	enum fdr_type previous = FDR_NOTHING;
	struct fdr_record record;
	struct error cause;
	fdr->offset = block->start;
	fdr->end = block->extent_end;
	fdr->view.read_ahead_end = block->end;
	for (bool ended = false; fdr->offset < block->end;) {
		if (!fdr_scan(fdr, &record, err))
			return false;
		if (record.type == FDR_EXTENTS)
			continue;
		if (!ended && !fdr_may_follow(previous, record.type, &cause))
			return fail(err, ERROR_CORRUPT, "BlockVerifier: %s", cause.text);
		fputs(lead_in(previous, record.type), stdout);
		print_record(&record, fdr->header.version);
		previous = record.type;
		ended |= record.type == FDR_END_OF_BUFFER;
	}
	return true;
}

static bool verify(struct fdr_file *fdr, struct error *err)
{
	block_vec blocks = { 0 };
	bool listed = list_blocks(fdr, &blocks, err), sound = true;
	vec_sort(&blocks, compare_blocks);
	for (size_t i = 0; sound && i < blocks.count; i++)
		sound = verify_block(fdr, &blocks.items[i], err);
	vec_free(&blocks);
	return listed && sound;
}

static bool run(const struct tool_arguments *args, struct tool_input *input, struct output *output,
		struct error *err)
{
	struct fdr_file fdr = { .view.read_ahead_end = UINT64_MAX,
				.offset = XRAY_HEADER_SIZE,
				.end = XRAY_HEADER_SIZE };
	(void)input, (void)output;
	if (!file_open(args->files.items[0], &fdr.view.file, err))
		return false;
	const uint8_t *header = file_view_at(&fdr.view, 0, XRAY_HEADER_SIZE);
	if (header)
		fdr.header = xray_header_parse(header);
	bool done =
		header ? (args->values[VERIFY].number ? verify : dump)(&fdr, err)
		       : fail(err, ERROR_TRUNCATED, "Failed reading %s file header at offset 0.",
			      fdr.view.file.size < 2 ? "version from" : "the");
	file_view_close(&fdr.view);
	return done;
}

const struct subcommand fdr_dump_command = {
	"fdr-dump", "LOG", "List the records of an FDR log", 1, 1, options, run,
};
