#include "record/preview.h"

#include <stdio.h>

#include "record/session/program.h"
#include "sites/sled_map.h"

static void register_file(struct recorder *r, const char *path, bool is_program)
{
	struct sled_map sites;
	struct error ignored; /* it is reported when the process loads the file */
	char *real = lrealpath(path);
	if (sled_map_open(real, &sites, &ignored)) {
		struct object_file file = { sites.binary.file.fd, real, real,
					    (uint32_t)sites.functions.count, false };
		if (file.function_count)
			recorder_register(r, &file, &ignored);
		if (record_patches(r->options))
			plans_get(r, &file, is_program);
		sled_map_close(&sites);
	}
	free(real);
}

/* NULL if it names none. */
static char *loader_of(const char *path)
{
	struct binary binary;
	struct error ignored;
	if (!binary_open(path, &binary, &ignored))
		return NULL;
	Elf_Scn *section = binary_section(&binary, ".interp");
	const Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
	char *loader = data && data->d_buf ? xstrndup(data->d_buf, data->d_size) : NULL;
	binary_close(&binary);
	return loader;
}

/* Only the dynamic loader knows where it will find them. It lists them without running any. */
static void register_libraries(struct recorder *r, const char *path)
{
	char *loader = loader_of(path), *real = lrealpath(path), *line = NULL;
	char *command[] = { loader, "--list", real, NULL };
	struct pex_obj *listing = pex_init(PEX_USE_PIPES, "fluoro", NULL);
	int error;
	size_t capacity;
	FILE *output = loader && !pex_run(listing, PEX_STDERR_TO_STDOUT, loader, command, NULL,
					  NULL, &error)
			       ? pex_read_output(listing, false)
			       : NULL;
	while (output && getline(&line, &capacity, output) > 0) {
		char *arrow = strstr(line, " => "), *address = strrchr(line, '(');
		char *library = arrow ? arrow + strlen(" => ") : line + strspn(line, " \t");
		if (!address || address <= library)
			continue;
		address[-1] = '\0';
		if (strchr(library, '/'))
			register_file(r, library, false);
	}
	pex_free(listing);
	free(line);
	free(real);
	free(loader);
}

bool preview_program(struct recorder *r, const struct program *program, struct error *err)
{
	if (captures_are_settled(&r->captures) || !program->is_elf)
		return true;
	r->writer.held_back = true;
	register_file(r, program->path, true);
	if (!captures_are_settled(&r->captures) && !program->file.is_foreign)
		register_libraries(r, program->path);
	r->writer.held_back = false;
	return captures_check(&r->captures, err);
}
