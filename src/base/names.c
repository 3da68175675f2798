#include "base/names.h"

#include <fnmatch.h>

#include "base/memory.h"

/* Only this much of a name counts towards how near it is to a pattern. */
enum { COMPARED_LENGTH = 64 };

size_t name_length_without_parameters(const char *name)
{
	const char *at = strrchr(name, ')');
	for (int depth = 0; at && at > name; at--) {
		depth += (*at == ')') - (*at == '(');
		if (!depth)
			return (size_t)(at - name);
	}
	return strlen(name);
}

char *name_without_parameters(const char *name)
{
	size_t length = name_length_without_parameters(name);
	/* Parentheses before "::", as in "(anonymous namespace)::f", are not parameters. */
	if (name[length] && strstr(strrchr(name, ')'), "::"))
		length = strlen(name);
	return xstrndup(name, length);
}

char *name_without_trait(const char *name)
{
	const char *type_end = NULL;
	int depth = 0;
	for (const char *at = name; *name == '<' && *at; at++) {
		if (depth == 1 && !type_end && !strncmp(at, " as ", strlen(" as ")))
			type_end = at;
		depth += (*at == '<') - (*at == '>' && at[-1] != '-');
		if (!depth)
			return xasprintf("%.*s%s", (int)((type_end ? type_end : at) - name - 1),
					 name + 1, at + 1);
	}
	return xstrdup(name);
}

/* Drops template arguments and tags such as [abi:cxx11], in place. */
static void drop_brackets(char *name)
{
	char *to = name;
	int depth = 0;
	for (const char *from = name; *from; from++) {
		if (!depth && !strncmp(from, "::operator", strlen("::operator"))) {
			memmove(to, from, strlen(from) + 1);
			return;
		}
		depth += *from == '<' || *from == '[';
		if (!depth)
			*to++ = *from;
		depth -= depth && (*from == '>' || *from == ']');
	}
	while (to > name && to[-1] == ' ')
		to--;
	*to = '\0';
}

bool name_matches(const char *glob, const char *spelling)
{
	return !strcmp(glob, spelling) || !fnmatch(glob, spelling, 0);
}

static enum name_fit fit_of_spelling(const char *typed, const char *spelling)
{
	size_t length = strlen(spelling), wanted = strlen(typed);
	if (wanted && wanted <= length && !strcmp(spelling + length - wanted, typed)) {
		/* A space ends a return type. */
		if (wanted == length || spelling[length - wanted - 1] == ' ')
			return FIT_BARE;
		if (spelling[length - wanted - 1] == ':')
			return FIT_UNQUALIFIED;
	}
	return name_matches(typed, spelling) ? FIT_GLOB : FIT_NONE;
}

static enum name_fit fit_of_one(const char *typed, const char *name)
{
	char *bare = name_without_parameters(name);
	char *without_const =
		xstrndup(name, name[strlen(bare)] ? (size_t)(strrchr(name, ')') + 1 - name) : 0);
	char *own = name_without_trait(bare), *plain = xstrdup(own);
	drop_brackets(plain);
	const char *spellings[] = { name, without_const, bare, own, plain };
	enum name_fit best = FIT_NONE;
	for (size_t i = 0; i < COUNT_OF(spellings); i++) {
		enum name_fit fit = *spellings[i] ? fit_of_spelling(typed, spellings[i]) : FIT_NONE;
		best = MAX(best, fit);
	}
	free(plain);
	free(own);
	free(without_const);
	free(bare);
	return best;
}

enum name_fit name_fit(const char *typed, const char *name)
{
	if (!strcmp(typed, name))
		return FIT_EXACT;
	enum name_fit best = fit_of_one(typed, name);
	if (!strchr(name, '|'))
		return best;
	/* Functions that the linker folded are named "f|g", and match by either name. */
	char *copy = xstrdup(name);
	for (char *rest = copy, *part; (part = strsep(&rest, "|"));) {
		enum name_fit fit = fit_of_one(typed, part);
		best = MAX(best, fit);
	}
	free(copy);
	return best;
}

/* The edit distance from `glob` to `name`. A '*' matches any run of characters at no cost. */
static size_t distance(const char *glob, const char *name)
{
	size_t length = strnlen(name, COMPARED_LENGTH), row[COMPARED_LENGTH + 1];
	for (size_t i = 0; i <= length; i++)
		row[i] = i;
	for (; *glob; glob++) {
		size_t cost = *glob != '*', diagonal = row[0];
		row[0] += cost;
		for (size_t i = 1; i <= length; i++) {
			size_t replaced = diagonal + (cost && *glob != name[i - 1]);
			diagonal = row[i];
			row[i] = MIN(replaced, MIN(row[i], row[i - 1]) + cost);
		}
	}
	return row[length];
}

static void rank(struct suggestions *suggestions, const char *name, size_t edits)
{
	struct suggestion *nearest = suggestions->nearest, *last = &nearest[SUGGESTION_COUNT - 1];
	for (struct suggestion *at = nearest; at <= last; at++) {
		if (at->name && !strcmp(at->name, name))
			return;
		if (!at->name || edits < at->distance) {
			free(last->name);
			memmove(at + 1, at, (size_t)(last - at) * sizeof *at);
			*at = (struct suggestion){ xstrdup(name), edits };
			return;
		}
	}
}

void suggestions_consider(struct suggestions *suggestions, const char *glob, const char *name)
{
	rank(suggestions, name, distance(glob, name));
}

void suggestions_consider_function(struct suggestions *suggestions, const char *glob,
				   const char *name)
{
	char *shown = name_without_parameters(name), *plain = name_without_trait(shown);
	drop_brackets(plain);
	const char *colon = strrchr(plain, ':'), *own = colon ? colon + 1 : plain;
	size_t whole = distance(glob, plain), unqualified = distance(glob, own);
	/* A name that contains the text counts as one typing mistake away. */
	size_t edits = strcasestr(plain, glob) ? 1 : MIN(whole, unqualified);
	rank(suggestions, shown, edits);
	free(plain);
	free(shown);
}

char *suggestions_append(const struct suggestions *suggestions, char *text)
{
	for (size_t i = 0; i < SUGGESTION_COUNT && suggestions->nearest[i].name; i++)
		text = reconcat(text, text, i ? ", " : "; nearest: ", suggestions->nearest[i].name,
				NULL);
	return text;
}

void suggestions_free(struct suggestions *suggestions)
{
	for (size_t i = 0; i < SUGGESTION_COUNT; i++)
		free(suggestions->nearest[i].name);
}
