#include "args/text_types.h"

#include <fnmatch.h>

enum { WRAPPER_LIMIT = 6 };

static bool is_named(const struct type *type, const char *glob)
{
	return type->name && !fnmatch(glob, type->name, 0);
}

static bool is_libcxx_string(const struct type *type)
{
	return is_named(type, "basic_string<char, *, std::__1::allocator<char>*>");
}

/* Finds a word-sized scalar by its name, however many records it is wrapped in. */
static bool find_word(struct type_table *table, struct type *record, const char *glob, int depth,
		      uint64_t *offset)
{
	vec_each (member, &type_complete(table, record)->members) {
		bool is_record = member->type->kind == TYPE_RECORD;
		*offset = 0;
		if (is_record ? depth < WRAPPER_LIMIT &&
					find_word(table, member->type, glob, depth + 1, offset)
			      : member->name && !fnmatch(glob, member->name, FNM_EXTMATCH) &&
					member->type->size == sizeof(uint64_t)) {
			*offset += member->bit_offset / 8;
			return true;
		}
	}
	return false;
}

void text_type_recognise(struct type_table *table, struct type *record)
{
	static const struct {
		const char *type, *pointer, *length;
		bool of_rust;
	} known[] = {
		{ "basic_string<char,*", "_M_p", "_M_string_length", false },
		{ "basic_string<char,*", "_M_p", NULL, false }, /* libstdc++ before C++11 */
		{ "basic_string_view<char,*", "@(_M_str|__data?(_))", "@(_M_len|__size?(_))",
		  false },
		{ "&str", "data_ptr", "length", true },
		{ "&mut str", "data_ptr", "length", true },
		{ "alloc::boxed::Box<str,*", "data_ptr", "length", true },
		{ "String", "pointer", "len", true },
	};
	for (size_t i = 0; i < COUNT_OF(known) && !record->text.form; i++)
		if (is_named(record, known[i].type) &&
		    die_is_rust(&record->die) == known[i].of_rust &&
		    find_word(table, record, known[i].pointer, 0, &record->text.pointer) &&
		    (!known[i].length ||
		     find_word(table, record, known[i].length, 0, &record->text.length)))
			record->text.form = known[i].length ? TEXT_COUNTED : TEXT_TERMINATED;
}

bool text_type_assume(struct type *record)
{
	if (is_libcxx_string(record)) {
		record->size = 24;
		record->text.form = TEXT_LIBCXX;
	} else if (is_named(record, "basic_string<char, *, std::allocator<char>*>")) {
		bool is_counted = !strcmp(die_scope_name(&record->die), "__cxx11");
		record->size = is_counted ? 32 : 8;
		record->text.form = is_counted ? TEXT_COUNTED : TEXT_TERMINATED;
		record->text.length = 8;
	}
	return record->text.is_assumed = record->text.form;
}
