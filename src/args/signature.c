#include "args/signature.h"

#include "args/location.h"
#include "format/layout.h"

enum { LLVM_WITH_NOCALL = 15, LLVM_WITH_WHOLE_INTEGERS = 18 };

/* What is known of how the compiler has treated one function. */
struct treatment {
	bool by_llvm;
	unsigned clang_version; /* 0 for another compiler */
	bool is_local;          /* no other object can call it */
	bool changed;           /* it is known not to follow the convention */
	bool may_be_changed;    /* an older clang optimised it, and would not have said so */
};

typedef VEC(Dwarf_Die) die_vec;

struct signature_source signature_source_open(const struct binary *binary, struct symbols *symbols)
{
	return (struct signature_source){ binary, symbols, convention_for(binary->arch), { 0 } };
}

void signature_source_close(struct signature_source *source)
{
	type_table_free(&source->types);
}

/* GCC names a changed copy of a function after the pass that made it. */
static bool is_changed_copy(const char *symbol)
{
	return strstr(symbol, ".isra") || strstr(symbol, ".constprop") || strstr(symbol, ".part") ||
	       strstr(symbol, ".specialized");
}

static struct treatment treatment_of(const struct signature_source *source, uint64_t address,
				     Dwarf_Die *function)
{
	struct treatment t = { .is_local = true };
	Dwarf_Die unit;
	Dwarf_Attribute attribute;
	const char *producer = dwarf_formstring(
		dwarf_attr(dwarf_diecu(function, &unit, NULL, NULL), DW_AT_producer, &attribute));
	const char *version = producer ? strstr(producer, "clang version ") : NULL;
	t.by_llvm = producer && strstr(producer, "clang");
	t.clang_version =
		version ? (unsigned)strtoul(version + strlen("clang version "), NULL, 10) : 0;
	t.changed = die_number(function, DW_AT_calling_convention, DW_CC_normal) != DW_CC_normal;
	size_t count;
	const struct symbol *symbols = symbols_at(source->symbols, address, &count);
	for (size_t i = 0; i < count; i++) {
		t.is_local &= symbols[i].is_local;
		t.changed |= is_changed_copy(symbols[i].name);
	}
	t.may_be_changed = t.is_local && t.clang_version && t.clang_version < LLVM_WITH_NOCALL &&
			   (dwarf_hasattr(function, DW_AT_call_all_calls) ||
			    dwarf_hasattr(function, DW_AT_GNU_all_call_sites));
	return t;
}

/* The first declaration, which an inlined or cloned function's entries refer to. */
static Dwarf_Die origin_of(Dwarf_Die die)
{
	Dwarf_Attribute attribute;
	for (int depth = 0; depth < DIE_DEPTH_LIMIT; depth++)
		if (!dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &attribute), &die))
			break;
	return die;
}

/* Returns whether "..." follows them. */
static bool list_parameters(Dwarf_Die *scope, die_vec *out)
{
	bool is_variadic = false;
	die_each_child (child, scope) {
		int tag = dwarf_tag(child);
		is_variadic |= tag == DW_TAG_unspecified_parameters;
		if (tag == DW_TAG_formal_parameter)
			vec_push(out, *child);
		if (tag == DW_TAG_GNU_formal_parameter_pack)
			die_each_child (packed, child)
				vec_push(out, *packed);
	}
	return is_variadic;
}

static char *name_parameter(const struct signature *signature, Dwarf_Die *die)
{
	const char *name = dwarf_diename(die);
	/* The members of a template's parameter pack share one name. */
	vec_each (earlier, &signature->parameters)
		name = name && strcmp(earlier->name, name) != 0 ? name : NULL;
	return name ? xstrdup(name) : xasprintf("arg%zu", signature->parameters.count + 1);
}

typedef VEC(struct entry_location) location_vec;

/* Lists the parameters in the order of the declaration, since a copy may lack or reorder some. */
static void read_parameters(struct signature_source *source, Dwarf_Die *function,
			    const struct location_context *context, struct signature *out,
			    location_vec *locations)
{
	Dwarf_Die origin = origin_of(*function);
	die_vec declared = { 0 }, present = { 0 };
	out->is_variadic = list_parameters(&origin, &declared);
	list_parameters(function, &present);
	declared.count = MIN(declared.count, 4 * LAYOUT_ITEM_LIMIT);
	vec_each (die, &declared) {
		Dwarf_Die *own = NULL;
		vec_each (candidate, &present)
			own = origin_of(*candidate).addr == die->addr ? candidate : own;
		/* GCC declares hidden parameters that only some variants of a constructor have. */
		if (!own && die > declared.items && dwarf_hasattr(die, DW_AT_artificial))
			continue;
		struct type *type = type_complete(&source->types, type_of(&source->types, die));
		struct parameter parameter = { .name = name_parameter(out, die), .type = type };
		vec_push(&out->parameters, parameter);
		vec_push(locations,
			 own ? location_at_entry(context, own, type->size ? type->size : 1)
			     : (struct entry_location){ .kind = LOCATION_NONE });
	}
	vec_free(&declared);
	vec_free(&present);
}

/* Whether DWARF has a part somewhere else than the convention has it. */
static bool contradicts(const struct place *located, const struct place *usual)
{
	for (const struct place_part *a = located->parts; a < located->parts + located->count; a++)
		for (const struct place_part *b = usual->parts; b < usual->parts + usual->count;
		     b++)
			if (a->kind <= PART_STACK && a->offset - b->offset < b->size &&
			    (a->kind != b->kind ||
			     a->number != b->number + (a->kind == PART_STACK && !b->indirect
							       ? (int64_t)(a->offset - b->offset)
							       : 0)))
				return true;
	return false;
}

/* LLVM's callers leave a register unset if the function ignores it, and DWARF then has no location
 * for its bytes. */
static struct place without_ignored(const struct place *usual,
				    const struct entry_location *location)
{
	struct place used = { 0 };
	for (const struct place_part *part = usual->parts; part < usual->parts + usual->count;
	     part++)
		if (part->indirect || part->offset >= 64 || part->size >= 64 ||
		    location->described >> part->offset & ((UINT64_C(1) << part->size) - 1))
			place_add(&used, *part);
	return used;
}

static struct place choose_place(struct treatment t, const struct parameter *usual,
				 const struct entry_location *location)
{
	const struct place *place = &usual->place;
	if (location->kind == LOCATION_NONE)
		return (struct place){ 0 };
	/* Others can call it with anything, so a constant is what the function assigns at once. */
	if (location->kind == LOCATION_CONSTANT && !t.is_local)
		return t.by_llvm || t.changed ? (struct place){ 0 } : *place;
	if (location->kind == LOCATION_CONSTANT || t.changed || !place->count)
		return location->place;
	if (!t.by_llvm)
		return *place;
	/* LLVM describes a register at once if the function uses what it was passed. */
	if (location->kind == LOCATION_LATER && usual->type->kind != TYPE_RECORD &&
	    usual->type->kind != TYPE_ARRAY && place->parts[0].kind != PART_STACK)
		return (struct place){ 0 };
	return without_ignored(place, location);
}

static void place_parameters(struct treatment *t, const location_vec *locations,
			     struct signature *out)
{
	for (size_t i = 0; i < out->parameters.count; i++) {
		struct parameter *parameter = &out->parameters.items[i];
		const struct entry_location *location = &locations->items[i];
		parameter->place = passing_parameter(&out->rest, parameter->type);
		bool may_be_gone =
			location->kind == LOCATION_NONE || location->kind == LOCATION_CONSTANT;
		out->rest.state.lost |= t->may_be_changed && may_be_gone && parameter->place.count;
		t->changed |= contradicts(&location->place, &parameter->place);
	}
	out->rest.state.lost |= t->changed;
	for (size_t i = 0; i < out->parameters.count; i++)
		out->parameters.items[i].place =
			choose_place(*t, &out->parameters.items[i], &locations->items[i]);
}

/* A compiler may stop a local function from returning what no caller reads. */
static bool result_is_certain(struct treatment t, const struct place *place)
{
	return !t.changed && (!t.may_be_changed || place->parts[0].indirect);
}

/* A location that begins just after the entry sled holds at the sled too. */
static uint64_t entry_sled_end(const struct signature_source *source, uint64_t address)
{
	struct code code = binary_code(source->binary, address);
	bool on;
	return address + (source->binary->arch->find_entry(code, &on)
				  ? source->convention->sled_prologue_size(code)
				  : 0);
}

/* -g1 and -gline-tables-only describe functions, but no type and so no parameter. */
static bool has_types(Dwarf_Die *function)
{
	Dwarf_Die origin = origin_of(*function), unit;
	if (dwarf_hasattr_integrate(&origin, DW_AT_type) ||
	    dwarf_hasattr_integrate(&origin, DW_AT_prototyped))
		return true;
	die_each_child (child, &origin)
		if (dwarf_tag(child) == DW_TAG_formal_parameter)
			return true;
	if (dwarf_diecu(&origin, &unit, NULL, NULL))
		die_each_child (child, &unit)
			if (dwarf_tag(child) == DW_TAG_base_type)
				return true;
	return false;
}

struct signature signature_read(struct signature_source *source, uint64_t address)
{
	struct signature signature = { .result.type = &type_untyped,
				       .rest = { source->convention, &source->types } };
	Dwarf_Die function;
	if (!symbols_subprogram(source->symbols, address, &function) || !has_types(&function))
		return signature;
	source->types.dwarf = symbols_dwarf(source->symbols);
	uint64_t bias = symbols_from_dwarf(source->symbols, 0);
	struct location_context context = { source->convention, address - bias,
					    entry_sled_end(source, address) - bias, bias,
					    location_frame_base_is_cfa(&function) };
	struct treatment t = treatment_of(source, address, &function);
	location_vec locations = { 0 };
	signature.described = true;
	signature.rest.is_rust = die_is_rust(&function);
	signature.rest.state.splits_wide_integers =
		t.clang_version && t.clang_version < LLVM_WITH_WHOLE_INTEGERS;
	signature.rest.state.keeps_result_address = t.by_llvm && t.is_local;
	signature.result.type = type_complete(&source->types, type_of(&source->types, &function));
	signature.result.place = passing_result(&signature.rest, signature.result.type);
	read_parameters(source, &function, &context, &signature, &locations);
	place_parameters(&t, &locations, &signature);
	if (!result_is_certain(t, &signature.result.place))
		signature.result.place.count = 0;
	vec_free(&locations);
	return signature;
}

void signature_free(struct signature *signature)
{
	vec_each (parameter, &signature->parameters)
		free(parameter->name);
	vec_free(&signature->parameters);
}
