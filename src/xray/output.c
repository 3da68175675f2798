#include "xray/output.h"

#include <sys/stat.h>

static bool is_same_file(const char *path, const struct stat *other)
{
	struct stat file;
	return !stat(path, &file) && file.st_dev == other->st_dev && file.st_ino == other->st_ino;
}

static bool is_an_input(const char *path, const struct arguments *args)
{
	struct stat output;
	if (stat(path, &output) || !S_ISREG(output.st_mode))
		return false;
	vec_each (input, &args->files)
		if (is_same_file(*input, &output))
			return true;
	for (const struct value *map = args->values; map < args->values + OPTION_LIMIT; map++)
		if (map->text && map->text != path && is_same_file(map->text, &output))
			return true;
	return false;
}

bool output_open(const char *path, const struct arguments *args, struct output *out,
		 struct error *err)
{
	*out = (struct output){ .path = path };
	if (!path || !strcmp(path, "-"))
		out->file = stdout;
	else if (is_an_input(path, args))
		return fail(err, ERROR_OS,
			    "Cannot open file '%s' for writing.\nIt is also an input.", path);
	else
		out->file = fopen(path, "we");
	return out->file || fail(err, ERROR_OS, "Cannot open file '%s' for writing.", path);
}

void output_flush(struct output *output)
{
	if (output->pending.count)
		fwrite(output->pending.items, 1, output->pending.count, output->file);
	output->pending.count = 0;
}

bool output_close(struct output *output, bool done, struct error *err)
{
	output_flush(output);
	vec_free(&output->pending);
	bool failed = output->file && output->file != stdout &&
		      (ferror(output->file) | fclose(output->file));
	return done && (!failed || fail_os(err, "Cannot write to '%s'", output->path));
}

static ALWAYS_INLINE void put_pair(char *to, uint32_t number)
{
#define TENS(digit)                                                                                \
	digit "0" digit "1" digit "2" digit "3" digit "4" digit "5" digit "6" digit "7" digit      \
	      "8" digit "9"
	static const char pairs[] = TENS("0") TENS("1") TENS("2") TENS("3") TENS("4") TENS("5")
		TENS("6") TENS("7") TENS("8") TENS("9");
	memcpy(to, pairs + 2 * number, 2);
}

char *put_digits(char *to, uint32_t number, unsigned width)
{
	unsigned left = width;
	for (; left >= 2; left -= 2, number /= 100)
		put_pair(to + left - 2, number % 100);
	if (left)
		*to = (char)('0' + number);
	return to + width;
}

static ALWAYS_INLINE char *put_eight(char *to, uint32_t number)
{
	uint32_t high = number / 10000, low = number % 10000;
	put_pair(to, high / 100);
	put_pair(to + 2, high % 100);
	put_pair(to + 4, low / 100);
	put_pair(to + 6, low % 100);
	return to + 8;
}

static ALWAYS_INLINE char *put_short(char *to, uint32_t number)
{
	unsigned width = 1;
	for (uint32_t bound = 10; number >= bound; bound *= 10)
		width++;
	return put_digits(to, number, width);
}

char *put_number(char *to, uint64_t number)
{
	const uint64_t eight = 100000000;
	uint64_t high = number / eight;
	if (!high)
		return put_short(to, (uint32_t)number);
	if (high < eight)
		to = put_short(to, (uint32_t)high);
	else
		to = put_eight(put_short(to, (uint32_t)(high / eight)), (uint32_t)(high % eight));
	return put_eight(to, (uint32_t)(number % eight));
}

void pieces_free(piece_vec *pieces)
{
	vec_each (piece, pieces)
		free(piece->text);
	vec_free(pieces);
}
