#include "compat/xray/formats/yaml_input.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <strings.h>

#include "base/units.h"

/* libyaml holds a whole value in memory. This leaves room for the largest event, escaped. */
enum { VALUE_SIZE_LIMIT = 80 << 20 };

static int read_more(void *context, unsigned char *buffer, size_t size, size_t *read)
{
	struct yaml_input *in = context;
	*read = (size_t)MIN(size, in->file.size - in->offset);
	in->offset += *read;
	return in->offset - in->event_offset <= VALUE_SIZE_LIMIT &&
	       file_read(&in->file, in->offset - *read, *read, buffer);
}

bool yaml_input_next(struct yaml_input *in, struct error *err)
{
	yaml_event_delete(&in->event);
	in->event_offset = in->offset;
	if (yaml_parser_parse(&in->parser, &in->event))
		return true;
	const char *problem = in->parser.problem ? in->parser.problem : "out of memory";
	if (in->offset - in->event_offset > VALUE_SIZE_LIMIT)
		return fail(err, ERROR_LIMIT,
			    "%s:%zu: a value is longer than the limit of %s bytes", in->path,
			    in->parser.mark.line + 1, units_count(VALUE_SIZE_LIMIT).text);
	if (in->parser.error == YAML_READER_ERROR)
		return fail(err, ERROR_TRUNCATED, "%s: byte %zu is not YAML text: %s", in->path,
			    in->parser.problem_offset, problem);
	return fail(err, ERROR_TRUNCATED, "%s:%zu: invalid YAML: %s", in->path,
		    in->parser.problem_mark.line + 1, problem);
}

bool yaml_input_open(struct yaml_input *in, struct file file, const char *path, struct error *err)
{
	*in = (struct yaml_input){ .file = file, .path = path };
	yaml_parser_initialize(&in->parser);
	yaml_parser_set_input(&in->parser, read_more, in);
	do {
		if (!yaml_input_next(in, err))
			return false;
	} while (in->event.type == YAML_STREAM_START_EVENT ||
		 in->event.type == YAML_DOCUMENT_START_EVENT);
	return true;
}

void yaml_input_close(struct yaml_input *in)
{
	yaml_event_delete(&in->event);
	yaml_parser_delete(&in->parser);
}

static const char *scalar(const struct yaml_input *in)
{
	return in->event.type == YAML_SCALAR_EVENT ? (char *)in->event.data.scalar.value : NULL;
}

bool yaml_input_is_empty(const struct yaml_input *in)
{
	return scalar(in) && !in->event.data.scalar.length;
}

bool yaml_input_reject(const struct yaml_input *in, const char *expected, struct error *err)
{
	const char *found = scalar(in);
	return fail(err, ERROR_CORRUPT, "%s:%zu: %s%sexpected %s%s%.60s%s", in->path,
		    in->event.start_mark.line + 1, in->key ? in->key : "", in->key ? ": " : "",
		    expected, found ? ", not '" : "", found ? found : "", found ? "'" : "");
}

bool yaml_input_choice(struct yaml_input *in, const char *const *names, unsigned *out,
		       struct error *err)
{
	const char *text = scalar(in);
	for (*out = 0; text && names[*out]; ++*out)
		if (!strcmp(names[*out], text))
			return true;
	char *list = xstrdup("one of");
	for (size_t i = 0; names[i]; i++)
		list = reconcat(list, list, i ? ", " : " ", names[i], NULL);
	yaml_input_reject(in, list, err);
	free(list);
	return false;
}

bool yaml_input_key(struct yaml_input *in, const char *const *names, unsigned *out,
		    struct error *err)
{
	in->key = NULL;
	if (!yaml_input_next(in, err))
		return false;
	if (in->event.type == YAML_MAPPING_END_EVENT) {
		for (*out = 0; names[*out];)
			++*out;
		return true;
	}
	if (!yaml_input_choice(in, names, out, err))
		return false;
	in->key = names[*out];
	return yaml_input_next(in, err);
}

bool yaml_input_mapping(struct yaml_input *in, const struct yaml_keys *keys, void *context,
			struct error *err)
{
	size_t line = in->event.start_mark.line + 1;
	if (in->event.type != YAML_MAPPING_START_EVENT)
		return yaml_input_reject(in, "a mapping", err);
	uint32_t seen = 0;
	for (unsigned key;; seen |= 1U << key) {
		if (!yaml_input_key(in, keys->names, &key, err))
			return false;
		if (!keys->names[key])
			break;
		if (seen & 1U << key)
			return fail(err, ERROR_CORRUPT, "%s:%zu: the key '%s' is given twice",
				    in->path, line, keys->names[key]);
		if (!keys->take(in, key, context, err))
			return false;
	}
	uint32_t missing = keys->required & ~seen;
	return !missing || fail(err, ERROR_CORRUPT, "%s:%zu: the key '%s' is missing", in->path,
				line, keys->names[__builtin_ctz(missing)]);
}

static bool parse_number(const char *text, uint64_t max, uint64_t *out)
{
	char *end;
	if (!text || !isdigit((unsigned char)*text))
		return false;
	errno = 0;
	*out = strtoull(text, &end, 0);
	return !errno && !*end && *out <= max;
}

bool yaml_input_number(struct yaml_input *in, uint64_t max, uint64_t *out, struct error *err)
{
	if (parse_number(scalar(in), max, out))
		return true;
	char expected[64];
	snprintf(expected, sizeof expected, "a whole number up to %" PRIu64, max);
	return yaml_input_reject(in, expected, err);
}

bool yaml_input_id(struct yaml_input *in, int32_t *out, struct error *err)
{
	const char *text = scalar(in);
	bool negative = text && *text == '-';
	uint64_t size;
	if (!parse_number(negative ? text + 1 : text, (uint64_t)INT32_MAX + negative, &size))
		return yaml_input_reject(in, "a signed 32-bit number", err);
	*out = (int32_t)(negative ? -size : size);
	return true;
}

bool yaml_input_bool(struct yaml_input *in, bool *out, struct error *err)
{
	static const char *const words[] = { "false", "true", "no", "yes", "off", "on", "n", "y" };
	const char *text = scalar(in);
	for (size_t i = 0; text && i < COUNT_OF(words); i++) {
		if (!strcasecmp(text, words[i])) {
			*out = i % 2;
			return true;
		}
	}
	return yaml_input_reject(in, "true or false", err);
}

static bool decode_base64(const char *text, byte_vec *out)
{
	static const char digits[] = YAML_BASE64_DIGITS;
	for (unsigned bits = 0, count = 0; *text && *text != '='; text++) {
		const char *digit = strchr(digits, *text);
		if (isspace((unsigned char)*text))
			continue;
		if (!digit)
			return false;
		bits = bits << 6 | (unsigned)(digit - digits);
		count += 6;
		if (count >= 8) {
			count -= 8;
			vec_push(out, (uint8_t)(bits >> count));
		}
	}
	return true;
}

bool yaml_input_bytes(struct yaml_input *in, byte_vec *out, struct error *err)
{
	if (!scalar(in))
		return yaml_input_reject(in, "text", err);
	const char *tag = (const char *)in->event.data.scalar.tag;
	if (out && tag && !strcmp(tag, "tag:yaml.org,2002:binary"))
		return decode_base64(scalar(in), out) || yaml_input_reject(in, "base64", err);
	if (out)
		bytes_append(out, scalar(in), in->event.data.scalar.length);
	return true;
}
