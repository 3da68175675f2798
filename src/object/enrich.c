#include "object/enrich.h"

#include <sys/stat.h>

enum { SOURCE_LIMIT = 256 };

struct enrich_source {
	char *build_id;
	struct binary binary;
	struct symbols *symbols; /* NULL if the binary is not at hand */
};

static void open_source(struct enrich_source *source, const char *path)
{
	struct error ignored;
	struct stat file;
	/* The path comes from a trace, and merely opening a device can have side effects. */
	if (stat(path, &file) || !S_ISREG(file.st_mode) ||
	    !binary_open(path, &source->binary, &ignored))
		return;
	char *build_id = binary_build_id(&source->binary);
	if (!strcmp(build_id, source->build_id))
		source->symbols = symbols_open(&source->binary);
	else
		binary_close(&source->binary);
	free(build_id);
}

static struct symbols *find_symbols(struct enricher *enricher, const char *path,
				    const char *build_id)
{
	vec_each (source, &enricher->sources)
		if (!strcmp((*source)->build_id, build_id))
			return (*source)->symbols;
	if (!*build_id || enricher->sources.count == SOURCE_LIMIT)
		return NULL;
	struct enrich_source *source = xcalloc(1, sizeof *source);
	source->build_id = xstrdup(build_id);
	vec_push(&enricher->sources, source);
	open_source(source, path);
	return source->symbols;
}

struct debug_facts enricher_look_up(struct enricher *enricher, const char *path,
				    const char *build_id, uint64_t address)
{
	struct symbols *symbols = find_symbols(enricher, path, build_id);
	if (!symbols)
		return (struct debug_facts){ 0 };
	return (struct debug_facts){ symbols_name(symbols, address),
				     symbols_locate(symbols, address) };
}

void enricher_free(struct enricher *enricher)
{
	vec_each (source, &enricher->sources) {
		if ((*source)->symbols) {
			symbols_close((*source)->symbols);
			binary_close(&(*source)->binary);
		}
		free((*source)->build_id);
		free(*source);
	}
	vec_free(&enricher->sources);
}
