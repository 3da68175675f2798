#include "export/speedscope/spool.h"

#include "base/file.h"

enum { ROOM_LIMIT = 4 << 20 };

/* Follows each run in the file, and points to the end of the list's previous run. Keeping this
 * chain in the file stops memory from growing. */
struct run_end {
	uint64_t size, previous;
};

struct spool_run {
	uint64_t start, size;
};

static void create_file(struct output *file)
{
	file->name = xasprintf("a temporary file in %s, which TMPDIR can change",
			       file_temporary_folder());
	int fd = file_open_temporary();
	if (fd < 0 || !(file->file = fdopen(fd, "w")))
		error_set_os(&file->failure, "cannot write %s", file->name);
}

static void spill(struct spool *spool)
{
	if (!spool->file.name)
		create_file(&spool->file);
	vec_each (list, &spool->lists) {
		struct run_end end = { list->recent.count, list->last_run };
		if (end.size) {
			output_write(&spool->file, list->recent.items, end.size);
			output_write(&spool->file, &end, sizeof end);
			list->last_run = spool->file_size += end.size + sizeof end;
		}
		vec_free(&list->recent);
	}
	spool->room = 0;
	output_flush(&spool->file);
	if (!spool->failure->kind)
		*spool->failure = spool->file.failure;
}

void spool_make_room(struct spool *spool, struct spool_list *list)
{
	if (spool->room + list->recent.capacity > ROOM_LIMIT)
		spill(spool);
	spool->room -= list->recent.capacity;
	vec_reserve(&list->recent, list->recent.count + 2 * VARINT_MAX_SIZE);
	spool->room += list->recent.capacity;
}

static bool read_runs(const struct spool *spool, uint64_t last_run,
		      void (*take)(void *context, const byte_vec *run), void *context)
{
	const struct file file = { spool->file.file ? fileno(spool->file.file) : -1,
				   spool->file_size };
	VEC(struct spool_run) runs = { 0 }; /* last first */
	byte_vec bytes = { 0 };
	bool read = true;
	for (struct run_end end = { .previous = last_run }; read && end.previous;) {
		uint64_t at = end.previous - sizeof end;
		read = file_read(&file, at, sizeof end, &end);
		vec_push(&runs, (struct spool_run){ at - end.size, end.size });
	}
	while (read && runs.count && !spool->failure->kind) {
		struct spool_run run = runs.items[--runs.count];
		vec_reserve(&bytes, run.size);
		bytes.count = run.size;
		read = file_read(&file, run.start, run.size, bytes.items);
		if (read)
			take(context, &bytes);
	}
	vec_free(&runs);
	vec_free(&bytes);
	return read;
}

void spool_read(struct spool *spool, uint32_t number,
		void (*take)(void *context, const byte_vec *run), void *context)
{
	const struct spool_list *list = &spool->lists.items[number];
	if (read_runs(spool, list->last_run, take, context))
		take(context, &list->recent);
	else
		error_set_os(spool->failure, "cannot read %s", spool->file.name);
}

void spool_free(struct spool *spool)
{
	vec_each (list, &spool->lists)
		vec_free(&list->recent);
	vec_free(&spool->lists);
	if (spool->file.file)
		fclose(spool->file.file);
	free((char *)spool->file.name);
	vec_free(&spool->file.pending);
}
