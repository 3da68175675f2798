/* Matches what a user typed against function names. A C++ name can be typed without its scope,
 * parameters or template arguments, and name_fit grades the match so that callers can keep only the
 * best. When nothing matches, `struct suggestions` collects the nearest names for the message. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* From the worst to the best. */
enum name_fit {
	FIT_NONE,
	FIT_GLOB,
	FIT_UNQUALIFIED, /* "get" for "db::Table::get(int)" */
	FIT_BARE,        /* without parameters, or template arguments and return type too */
	FIT_EXACT,
};

enum name_fit name_fit(const char *typed, const char *name);
/* A name that holds a glob's special characters, such as operator[], also matches itself. */
bool name_matches(const char *glob, const char *spelling);
/* For the caller to free. */
char *name_without_parameters(const char *name);
/* "Count::run" for Rust's "<Count as Stage>::run", or else a copy. For the caller to free. */
char *name_without_trait(const char *name);
/* Where the parameters begin in a C++ name, or else its length. */
size_t name_length_without_parameters(const char *name);

enum { SUGGESTION_COUNT = 3 };

/* The names nearest to one that matched nothing. All zeros is empty. */
struct suggestions {
	struct suggestion {
		char *name;
		size_t distance;
	} nearest[SUGGESTION_COUNT];
};

void suggestions_consider(struct suggestions *suggestions, const char *glob, const char *name);
/* The same for a function, whose scope and parameters need not have been typed. */
void suggestions_consider_function(struct suggestions *suggestions, const char *glob,
				   const char *name);
/* Frees `text`, and returns a copy that ends in "; nearest: a, b, c". */
char *suggestions_append(const struct suggestions *suggestions, char *text);
void suggestions_free(struct suggestions *suggestions);
