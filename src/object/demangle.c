#include "object/demangle.h"

#include <setjmp.h>

#include "base/map.h"
#include "base/memory.h"
#include "object/mangling.h"

#include <demangle.h>

#define CLONE_SUFFIXES ".specialized.", ".isra.", ".constprop.", ".part.", IMPORT_SUFFIX
#define STYLE (DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP)
#define LEFT(node) ((node)->u.s_binary.left)
#define RIGHT(node) ((node)->u.s_binary.right)
#define KIND(name) DEMANGLE_COMPONENT_##name

enum { PRINTED_LIMIT = 65536 };

bool symbol_is_clone(const char *symbol)
{
	static const char *const suffixes[] = { CLONE_SUFFIXES };
	for (size_t i = 0; i < COUNT_OF(suffixes); i++)
		if (strstr(symbol, suffixes[i]))
			return true;
	return false;
}

static bool is_mark(const struct demangle_component *node, const char *mark)
{
	const struct demangle_component *value =
		node && node->type == DEMANGLE_COMPONENT_LITERAL ? RIGHT(node) : NULL;
	return value && (size_t)value->u.s_name.len == strlen(mark) &&
	       !memcmp(value->u.s_name.s, mark, strlen(mark));
}

static bool has_two_children(const struct demangle_component *node)
{
	static const enum demangle_component_type kinds[] = {
		KIND(QUAL_NAME),
		KIND(LOCAL_NAME),
		KIND(TYPED_NAME),
		KIND(TAGGED_NAME),
		KIND(TEMPLATE),
		KIND(TEMPLATE_ARGLIST),
		KIND(ARGLIST),
		KIND(FUNCTION_TYPE),
		KIND(ARRAY_TYPE),
		KIND(PTRMEM_TYPE),
		KIND(POINTER),
		KIND(REFERENCE),
		KIND(RVALUE_REFERENCE),
		KIND(CONST),
		KIND(VOLATILE),
		KIND(RESTRICT),
		KIND(CONST_THIS),
		KIND(VOLATILE_THIS),
		KIND(RESTRICT_THIS),
		KIND(REFERENCE_THIS),
		KIND(RVALUE_REFERENCE_THIS),
		KIND(NOEXCEPT),
		KIND(PACK_EXPANSION),
		KIND(DECLTYPE),
		KIND(UNARY),
		KIND(BINARY),
		KIND(BINARY_ARGS),
		KIND(TRINARY),
		KIND(TRINARY_ARG1),
		KIND(TRINARY_ARG2),
		KIND(LITERAL),
		KIND(CAST),
		KIND(CONVERSION),
		KIND(INITIALIZER_LIST),
		KIND(CLONE),
		KIND(THUNK),
		KIND(VIRTUAL_THUNK),
	};
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (node->type == kinds[i])
			return true;
	return false;
}

/* Undoes at one node what mangling_simplify added. */
static void remove_mark(struct demangle_component *node)
{
	while (node->type == KIND(TEMPLATE_ARGLIST) && is_mark(LEFT(node), MARK_DROP) &&
	       RIGHT(node)) {
		const struct demangle_component *rest = RIGHT(RIGHT(node));
		LEFT(node) = rest ? LEFT(rest) : NULL;
		RIGHT(node) = rest ? RIGHT(rest) : NULL;
	}
	if (node->type == KIND(LOCAL_NAME) && LEFT(node)->type == KIND(TPARM_OBJ))
		*node = *RIGHT(node);
	if (node->type == KIND(INITIALIZER_LIST) && is_mark(LEFT(RIGHT(node)), MARK_SCOPES) &&
	    RIGHT(RIGHT(node))) {
		for (*node = *RIGHT(RIGHT(node)); RIGHT(node); node = RIGHT(node))
			node->type = KIND(QUAL_NAME);
		*node = *LEFT(node);
	}
}

/* Nodes are shared, so a walk that did not note them could take exponential time. */
static void remove_marks(struct demangle_component *root)
{
	struct map seen = { 0 };
	VEC(struct demangle_component *) waiting = { 0 };
	vec_push(&waiting, root);
	while (waiting.count) {
		struct demangle_component *node = waiting.items[--waiting.count];
		if (!node || map_get(&seen, (uintptr_t)node))
			continue;
		map_put(&seen, (uintptr_t)node, 1);
		remove_mark(node);
		if (node->type == KIND(LAMBDA))
			vec_push(&waiting, node->u.s_unary_num.sub);
		if (has_two_children(node)) {
			vec_push(&waiting, LEFT(node));
			vec_push(&waiting, RIGHT(node));
		}
	}
	map_free(&seen);
	vec_free(&waiting);
}

struct printer {
	byte_vec text;
	jmp_buf full;
};

/* A name can be exponentially longer than its symbol. libiberty holds nothing while it prints. */
static void take_text(const char *text, size_t size, void *context)
{
	struct printer *printer = context;
	bytes_append(&printer->text, text, size);
	if (printer->text.count > PRINTED_LIMIT) {
		bytes_append(&printer->text, "...", strlen("..."));
		longjmp(printer->full, 1);
	}
}

static bool print_tree(struct demangle_component *tree, struct printer *printer)
{
	if (setjmp(printer->full))
		return true;
	return cplus_demangle_print_callback(STYLE, tree, take_text, printer);
}

char *demangle_simplified(const char *symbol)
{
	char *simple = mangling_simplify(symbol), *name = NULL;
	void *memory = NULL;
	struct printer printer = { 0 };
	struct demangle_component *tree =
		simple ? cplus_demangle_v3_components(simple, STYLE | DMGL_NO_RECURSE_LIMIT,
						      &memory)
		       : NULL;
	remove_marks(tree);
	if (tree && print_tree(tree, &printer) && printer.text.count)
		name = xmemdup(printer.text.items, printer.text.count, printer.text.count + 1);
	vec_free(&printer.text);
	free(memory);
	free(simple);
	return name;
}

/* Cuts off the suffix of a function that clang split from a coroutine, and returns its label. */
static const char *cut_coroutine_part(char *symbol)
{
	static const char *const parts[][2] = {
		{ ".resume", " [resume]" },
		{ ".destroy", " [destroy]" },
		{ ".cleanup", " [cleanup]" },
		{ ".noalloc", " [start]" },
		{ ".__await_suspend_wrapper__init", " [initial suspend]" },
		{ ".__await_suspend_wrapper__await", " [await]" },
		{ ".__await_suspend_wrapper__yield", " [yield]" },
		{ ".__await_suspend_wrapper__final", " [final suspend]" },
	};
	for (char *dot = strchr(symbol, '.'); dot; dot = strchr(dot + 1, '.')) {
		for (size_t i = 0; i < COUNT_OF(parts); i++) {
			size_t length = strlen(parts[i][0]);
			if (!strncmp(dot, parts[i][0], length) && strchr(".", dot[length])) {
				*dot = '\0';
				return parts[i][1];
			}
		}
	}
	return "";
}

char *demangle(const char *symbol)
{
	/* The numbers after these differ from build to build, and say nothing to the author. */
	static const char *const suffixes[] = { ".llvm.", ".__uniq.", ".lto_priv.", ".localalias",
						CLONE_SUFFIXES };
	char *bare = xstrdup(symbol);
	const char *part = cut_coroutine_part(bare);
	for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
		char *suffix = strstr(bare, suffixes[i]);
		if (suffix)
			*suffix = '\0';
	}
	char *name = cplus_demangle(bare, DMGL_AUTO | STYLE);
	name = name ? name : demangle_simplified(bare);
	char *whole = concat(name ? name : bare, part, NULL);
	free(name);
	free(bare);
	return whole;
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

char *demangle_set(const char *const *symbols, size_t count)
{
	string_vec names = { 0 };
	for (size_t i = 0; i < count; i++)
		vec_push(&names, demangle(symbols[i]));
	vec_sort(&names, compare_names);
	byte_vec joined = { 0 };
	for (size_t i = 0; i < count; i++) {
		if (i && !strcmp(names.items[i], names.items[i - 1]))
			continue;
		bytes_append(&joined, "|", i > 0);
		bytes_append(&joined, names.items[i], strlen(names.items[i]));
	}
	vec_push(&joined, '\0');
	strings_free(&names);
	return (char *)joined.items;
}
