/* A pull parser over libyaml for XRay's logs and maps, which are lists of flat mappings. The input
 * is always at one of libyaml's events. The caller names the keys that it expects, and reads each
 * value with the function for its type; errors give the line and the key. */
#pragma once

#include <yaml.h>

#include "base/file.h"
#include "base/memory.h"

/* Errors in the YAML itself are ERROR_TRUNCATED; those in what it says are ERROR_CORRUPT. */
struct yaml_input {
	struct file file; /* not owned */
	const char *path;
	uint64_t offset, event_offset;
	yaml_parser_t parser;
	yaml_event_t event; /* the current one */
	const char *key;    /* whose value that is, for messages */
};

struct yaml_keys {
	const char *const *names; /* ends in NULL */
	uint32_t required;        /* a bit for each name */
	/* The value is the current event. Leaves the input at its last one. */
	bool (*take)(struct yaml_input *in, unsigned key, void *context, struct error *err);
};

/* Moves to the first event of the document's content. Close the input whatever the result. */
bool yaml_input_open(struct yaml_input *in, struct file file, const char *path, struct error *err);
void yaml_input_close(struct yaml_input *in);
bool yaml_input_next(struct yaml_input *in, struct error *err);
/* Always false. Names the line and the current key. */
bool yaml_input_reject(const struct yaml_input *in, const char *expected, struct error *err);

/* In a mapping: reads a key and moves to its value. At the end, gives the number of names. */
bool yaml_input_key(struct yaml_input *in, const char *const *names, unsigned *out,
		    struct error *err);
/* These read the value that begins at the current event. */
bool yaml_input_mapping(struct yaml_input *in, const struct yaml_keys *keys, void *context,
			struct error *err);
bool yaml_input_number(struct yaml_input *in, uint64_t max, uint64_t *out, struct error *err);
bool yaml_input_id(struct yaml_input *in, int32_t *out, struct error *err);
bool yaml_input_bool(struct yaml_input *in, bool *out, struct error *err);
bool yaml_input_choice(struct yaml_input *in, const char *const *names, unsigned *out,
		       struct error *err);
/* `out` may be NULL. Decodes !!binary. */
bool yaml_input_bytes(struct yaml_input *in, byte_vec *out, struct error *err);
/* Whether the current event is a value that was left empty. */
bool yaml_input_is_empty(const struct yaml_input *in);

#define YAML_BASE64_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
