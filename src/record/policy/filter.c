#include "record/policy/filter.h"

#include <ctype.h>
#include <stdio.h>

#include "base/names.h"

#define BYTE_ORDER_MARK "\357\273\277"

static void add_glob(struct filter *filter, enum filter_kind kind, const char *glob, size_t length)
{
	vec_push(&filter->patterns,
		 (struct filter_pattern){ .kind = kind, .glob = xstrndup(glob, length) });
	glob_set_add(&filter->sets[kind], vec_last(&filter->patterns)->glob,
		     (uint32_t)filter->patterns.count - 1);
}

void filter_add_glob(struct filter *filter, enum filter_kind kind, const char *glob)
{
	add_glob(filter, kind, glob, strlen(glob));
}

static void add_line(struct filter *filter, enum filter_kind kind, const char *line)
{
	if (!strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		line += strlen(BYTE_ORDER_MARK);
	line += strspn(line, " \t");
	size_t length = strlen(line);
	while (length && isspace((unsigned char)line[length - 1]))
		length--;
	if (length && *line != '#')
		add_glob(filter, kind, line, length);
}

bool filter_add(struct filter *filter, enum filter_kind kind, const char *value, struct error *err)
{
	if (*value != '@') {
		filter_add_glob(filter, kind, value);
		return true;
	}
	const char *path = value + 1;
	FILE *file = fopen(path, "re");
	if (!file)
		return fail_os(err, "cannot read the patterns in %s", path);
	char *line = NULL;
	size_t capacity, before = filter->patterns.count;
	bool is_text = true;
	for (ssize_t length; is_text && (length = getline(&line, &capacity, file)) > 0;) {
		is_text = strlen(line) == (size_t)length;
		for (char *rest = line; rest;)
			add_line(filter, kind, strsep(&rest, "\r"));
	}
	bool read = !ferror(file) || fail_os(err, "cannot read the patterns in %s", path);
	free(line);
	fclose(file);
	if (read && !is_text)
		return fail(err, ERROR_CORRUPT, "%s is not UTF-8 text", path);
	bool narrows =
		kind == FILTER_ONLY || kind == FILTER_ONLY_LIBRARY || kind == FILTER_ONLY_FILE;
	return read &&
	       (!narrows || filter->patterns.count > before ||
		fail(err, ERROR_CORRUPT, "%s holds no pattern, so nothing would be traced", path));
}

/* `spellings` name the same thing. */
static bool any_matches(struct filter *filter, enum filter_kind kind, const string_vec *spellings)
{
	glob_matches matches = { 0 };
	vec_each (spelling, spellings)
		glob_set_find(&filter->sets[kind], *spelling, &matches);
	vec_each (number, &matches)
		filter->patterns.items[*number].matched = true;
	bool any = matches.count;
	vec_free(&matches);
	return any;
}

static bool keeps(struct filter *filter, enum filter_kind only, enum filter_kind skip,
		  const string_vec *spellings)
{
	bool refused = any_matches(filter, skip, spellings);
	return (any_matches(filter, only, spellings) || !filter->sets[only].links.count) &&
	       !refused;
}

bool filter_keeps_library(struct filter *filter, const char *path)
{
	char *names[] = { (char *)path, (char *)lbasename(path) };
	return keeps(filter, FILTER_ONLY_LIBRARY, FILTER_SKIP_LIBRARY,
		     &(string_vec){ .items = names, .count = COUNT_OF(names) });
}

bool filter_keeps_file(struct filter *filter, const char *path)
{
	string_vec tails = { 0 };
	for (const char *at = path; at && *at; at++)
		if (at == path || at[-1] == '/')
			vec_push(&tails, (char *)at);
	bool kept = keeps(filter, FILTER_ONLY_FILE, FILTER_SKIP_FILE, &tails);
	vec_free(&tails);
	return kept;
}

bool filter_keeps_function(struct filter *filter, const char *const *names, size_t count)
{
	string_vec spellings = { 0 };
	for (size_t i = 0; i < count; i++) {
		vec_push(&spellings, xstrdup(names[i]));
		vec_push(&spellings, name_without_parameters(names[i]));
		if (*names[i] == '<')
			vec_push(&spellings, name_without_trait(names[i]));
	}
	bool kept = keeps(filter, FILTER_ONLY, FILTER_SKIP, &spellings);
	strings_free(&spellings);
	return kept;
}

void filter_free(struct filter *filter)
{
	vec_each (pattern, &filter->patterns)
		free(pattern->glob);
	vec_free(&filter->patterns);
	for (size_t kind = 0; kind < FILTER_KINDS; kind++)
		glob_set_free(&filter->sets[kind]);
}
