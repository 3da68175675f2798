#include "object/enrich.h"

#include <sys/stat.h>

enum { SOURCE_LIMIT = 256 };

struct enrich_source {
	char *build_id;
	struct binary binary;    /* all zeros if it is not at hand */
	struct symbols *symbols; /* NULL until it is used */
	bool given;
	/* For a given binary with no build id: */
	size_t function_count;
	char *taken_for; /* the recorded path */
};

static struct enrich_source *add_source(struct enricher *enricher, struct enrich_source source)
{
	vec_push(&enricher->sources, xmemdup(&source, sizeof source, sizeof source));
	return *vec_last(&enricher->sources);
}

void enricher_give(struct enricher *enricher, const struct binary *binary, size_t function_count)
{
	add_source(enricher, (struct enrich_source){ .build_id = binary_build_id(binary),
						     .binary = *binary,
						     .given = true,
						     .function_count = function_count });
}

static void open_source(struct enrich_source *source, const char *path)
{
	struct error ignored;
	struct stat file;
	struct binary binary;
	/* The path comes from a trace, and merely opening a device can have side effects. */
	if (stat(path, &file) || !S_ISREG(file.st_mode) || !binary_open(path, &binary, &ignored))
		return;
	char *build_id = binary_build_id(&binary);
	if (!strcmp(build_id, source->build_id))
		source->binary = binary;
	else
		binary_close(&binary);
	free(build_id);
}

static struct enrich_source *find_source(struct enricher *enricher,
					 const struct named_object *object)
{
	struct enrich_source *alike = NULL;
	vec_each (each, &enricher->sources) {
		struct enrich_source *source = *each;
		if (strcmp(source->build_id, object->build_id) != 0)
			continue;
		if (*object->build_id ||
		    (source->taken_for && !strcmp(source->taken_for, object->path)))
			return source;
		if (!alike && !source->taken_for && object->function_count &&
		    source->function_count == object->function_count)
			alike = source;
	}
	if (alike)
		alike->taken_for = xstrdup(object->path);
	return alike;
}

static struct symbols *symbols_of(struct enrich_source *source)
{
	if (source && source->binary.elf && !source->symbols)
		source->symbols = symbols_open(&source->binary);
	return source ? source->symbols : NULL;
}

struct symbols *enricher_known_symbols(struct enricher *enricher, const struct named_object *object)
{
	return symbols_of(find_source(enricher, object));
}

struct symbols *enricher_symbols(struct enricher *enricher, const struct named_object *object)
{
	struct enrich_source *source = find_source(enricher, object);
	if (!source && *object->build_id && enricher->sources.count < SOURCE_LIMIT) {
		source = add_source(
			enricher, (struct enrich_source){ .build_id = xstrdup(object->build_id) });
		open_source(source, object->path);
	}
	return symbols_of(source);
}

void enricher_warn(const struct enricher *enricher, bool names_missing, string_vec *warnings)
{
	bool any_used = false;
	vec_each (each, &enricher->sources)
		any_used |= (*each)->given && (*each)->symbols;
	vec_each (each, &enricher->sources) {
		const struct enrich_source *source = *each;
		if (source->taken_for)
			vec_push(warnings,
				 xasprintf("%s is taken to be the same build as %s; that cannot be "
					   "verified, since they have no build id (-Wl,--build-id)",
					   source->binary.path, source->taken_for));
		else if (source->given && !source->symbols && (names_missing || !any_used))
			vec_push(warnings,
				 xasprintf("%s is not used: no function that was read comes from "
					   "that build (build id: %s)",
					   source->binary.path,
					   *source->build_id ? source->build_id : "none"));
	}
}

void enricher_free(struct enricher *enricher)
{
	vec_each (source, &enricher->sources) {
		if ((*source)->symbols)
			symbols_close((*source)->symbols);
		if ((*source)->binary.elf)
			binary_close(&(*source)->binary);
		free((*source)->build_id);
		free((*source)->taken_for);
		free(*source);
	}
	vec_free(&enricher->sources);
}
