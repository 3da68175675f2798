#include "export/folded.h"

#include "base/escape.h"
#include "base/put.h"

struct folding {
	struct output *out;
	enum folded_weight weight;
	string_vec names;
	byte_vec path;
	VEC(size_t) lengths; /* of the path at each depth */
};

static bool write_line(void *context, const struct tree_node *node)
{
	struct folding *folding = context;
	const char *name = folding->names.items[node->function];
	vec_extend(&folding->lengths, (size_t)node->depth + 1);
	folding->path.count = folding->lengths.items[node->depth - 1];
	bytes_append(&folding->path, ";", node->depth > 1);
	bytes_append(&folding->path, name, strlen(name));
	folding->lengths.items[node->depth] = folding->path.count;

	uint64_t weight = folding->weight == FOLDED_TIME ? node->self : node->calls;
	if (weight) {
		char *to =
			output_reserve(folding->out, folding->path.count + NUMBER_SIZE_LIMIT + 2);
		to = put_literal(mempcpy(to, folding->path.items, folding->path.count), " ");
		output_commit(folding->out, put_literal(put_number(to, weight), "\n"));
	}
	return !folding->out->failure.kind;
}

void folded_write(struct output *out, const struct tree *tree, const struct catalog *catalog,
		  enum folded_weight weight)
{
	struct folding folding = { .out = out, .weight = weight };
	vec_each (function, &catalog->functions)
		vec_push(&folding.names, escape_plain(function->name, ";"));
	tree_walk(tree, write_line, &folding);
	strings_free(&folding.names);
	vec_free(&folding.path);
	vec_free(&folding.lengths);
}
