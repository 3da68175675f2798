#include "args/signature.h"

#include "args/location.h"
#include "format/layout.h"

enum { LLVM_WITH_NOCALL = 15, LLVM_WITH_WHOLE_INTEGERS = 18 };

/* What is known of how the compiler has treated one function. */
struct treatment {
	uint64_t address;
	bool by_llvm;
	unsigned clang_version; /* 0 for another compiler */
	bool is_local;          /* no other object can call it */
	bool changed;           /* its parameters are known not to follow the convention */
	/* LLVM may have removed some of them, and either compiler the result. */
	bool may_lack_parameters, may_lack_result;
};

typedef VEC(Dwarf_Die) die_vec;

struct signature_source signature_source_open(const struct binary *binary, struct symbols *symbols)
{
	const struct convention *convention = convention_for(binary->arch);
	return (struct signature_source){
		binary,
		symbols,
		convention,
		.types.dwarf = symbols_dwarf(symbols),
		.evidence = { .binary = binary, .symbols = symbols, .convention = convention },
		.unwind_table = dwarf_getcfi_elf(binary->elf)
	};
}

void signature_source_close(struct signature_source *source)
{
	type_table_free(&source->types);
	evidence_free(&source->evidence);
	dwarf_cfi_end(source->unwind_table);
}

/* GCC names a changed copy of a function after the pass that made it. One that is made for constant
 * arguments keeps its result. */
static void judge_name(const char *symbol, struct treatment *t)
{
	t->may_lack_result |= strstr(symbol, ".isra") || strstr(symbol, ".part");
	t->changed |= t->may_lack_result || strstr(symbol, ".constprop") ||
		      strstr(symbol, ".specialized");
}

static struct treatment treatment_of(struct signature_source *source, uint64_t address,
				     Dwarf_Die *function)
{
	struct treatment t = { .address = address, .is_local = true };
	Dwarf_Die unit;
	Dwarf_Attribute attribute;
	const char *producer = dwarf_formstring(
		dwarf_attr(dwarf_diecu(function, &unit, NULL, NULL), DW_AT_producer, &attribute));
	const char *version = producer ? strstr(producer, "clang version ") : NULL;
	t.by_llvm = producer && strstr(producer, "clang");
	t.clang_version =
		version ? (unsigned)strtoul(version + strlen("clang version "), NULL, 10) : 0;
	uint64_t convention = die_number(function, DW_AT_calling_convention, DW_CC_normal);
	t.changed = t.may_lack_result = convention != DW_CC_normal && convention != DW_CC_nocall;
	size_t count;
	const struct symbol *symbols = symbols_at(source->symbols, address, &count);
	for (size_t i = 0; i < count; i++) {
		t.is_local &= symbols[i].is_local;
		judge_name(symbols[i].name, &t);
	}
	/* An older clang does not say when it has changed a function. */
	bool is_optimised = dwarf_hasattr(function, DW_AT_call_all_calls) ||
			    dwarf_hasattr(function, DW_AT_GNU_all_call_sites);
	t.may_lack_parameters =
		convention == DW_CC_nocall || (t.is_local && is_optimised && t.clang_version &&
					       t.clang_version < LLVM_WITH_NOCALL &&
					       !evidence_of_pointer(&source->evidence, address));
	t.may_lack_result |= t.may_lack_parameters || (t.changed && t.by_llvm);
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

/* Whether DWARF has something at the entry in this part of the convention's. */
static bool confirms(const struct place *located, const struct place_part *usual)
{
	for (const struct place_part *part = located->parts; part < located->parts + located->count;
	     part++)
		if (part->kind <= PART_STACK && part->offset - usual->offset < usual->size)
			return true;
	return false;
}

/* LLVM's callers leave a register unset if the function ignores it. DWARF then has no location for
 * its bytes, or for a scalar only a later one, which is of something that was assigned. */
static bool is_described(const struct parameter *parameter, const struct entry_location *location,
			 const struct place_part *part)
{
	bool is_scalar =
		parameter->type->kind != TYPE_RECORD && parameter->type->kind != TYPE_ARRAY;
	if (location->kind != LOCATION_AT_ENTRY &&
	    (location->kind != LOCATION_LATER || (is_scalar && part->kind != PART_STACK)))
		return false;
	return part->indirect || part->offset >= 64 || part->size >= 64 ||
	       location->described >> part->offset & ((UINT64_C(1) << part->size) - 1);
}

/* `parameter` has the convention's place. */
static struct place choose_place(const struct evidence *evidence, struct treatment t,
				 const struct parameter *parameter,
				 const struct entry_location *location)
{
	const struct place *usual = &parameter->place;
	struct place chosen = { 0 };
	/* If others can call it with anything, a constant is what the function assigns at once. */
	if (location->kind == LOCATION_CONSTANT && t.is_local)
		return location->place;
	if (t.changed || !usual->count)
		return location->kind == LOCATION_AT_ENTRY ? location->place : chosen;
	if (!t.by_llvm)
		return location->kind == LOCATION_NONE ? chosen : *usual;
	for (const struct place_part *part = usual->parts; part < usual->parts + usual->count;
	     part++) {
		bool is_passed = t.may_lack_parameters ? confirms(&location->place, part)
						       : is_described(parameter, location, part);
		/* If it may be gone, another parameter may have its register. */
		bool may_be_proven = !t.may_lack_parameters || location->kind != LOCATION_NONE;
		if (is_passed ||
		    (may_be_proven && evidence_of_parameter(evidence, t.address, part)))
			place_add(&chosen, *part);
	}
	for (uint32_t i = 0;
	     location->kind == LOCATION_AT_ENTRY && t.is_local && i < location->place.count; i++)
		place_add(&chosen, location->place.parts[i]);
	return chosen;
}

static void place_parameters(const struct evidence *evidence, struct treatment *t,
			     const location_vec *locations, struct signature *out)
{
	for (size_t i = 0; i < locations->count; i++) {
		struct parameter *parameter = &out->parameters.items[i];
		const struct entry_location *location = &locations->items[i];
		parameter->place = passing_parameter(&out->rest, parameter->type);
		bool may_be_gone =
			location->kind == LOCATION_NONE || location->kind == LOCATION_CONSTANT;
		out->rest.state.lost |=
			t->may_lack_parameters && may_be_gone && parameter->place.count;
		t->changed |= contradicts(&location->place, &parameter->place);
	}
	out->rest.state.lost |= t->changed;
	for (size_t i = 0; i < locations->count; i++)
		out->parameters.items[i].place =
			choose_place(evidence, *t, &out->parameters.items[i], &locations->items[i]);
}

static bool result_is_certain(struct evidence *evidence, struct treatment t,
			      const struct place *place)
{
	/* A result in memory is always written, and its address is the first argument. */
	if (place->parts[0].indirect)
		return !t.may_lack_result || !t.changed;
	return !t.may_lack_result || evidence_of_result(evidence, t.address, place);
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
				       .rest = { .convention = source->convention,
						 .types = &source->types } };
	Dwarf_Die function;
	if (!symbols_subprogram(source->symbols, address, &function) || !has_types(&function))
		return signature;
	uint64_t bias = symbols_from_dwarf(source->symbols, 0);
	struct location_context context = {
		source->convention, address - bias, entry_sled_end(source, address) - bias, bias,
		frame_base_of(source->unwind_table, &function, address)
	};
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
	place_parameters(&source->evidence, &t, &locations, &signature);
	if (!result_is_certain(&source->evidence, t, &signature.result.place))
		signature.result.place.count = 0;
	vec_free(&locations);
	return signature;
}

struct signature signature_of_import(struct signature_source *source, const char *symbol)
{
	struct signature signature = { .result.type = &type_untyped,
				       .rest = { .convention = source->convention,
						 .types = &source->types } };
	Dwarf_Die function;
	die_vec declared = { 0 };
	if (!definitions_find_function(&source->types.definitions, source->types.dwarf, symbol,
				       &function))
		return signature;
	signature.described = true;
	signature.is_variadic = list_parameters(&function, &declared);
	signature.result.type = type_complete(&source->types, type_of(&source->types, &function));
	signature.result.place = passing_result(&signature.rest, signature.result.type);
	declared.count = MIN(declared.count, LAYOUT_ITEM_LIMIT);
	vec_each (die, &declared) {
		struct type *type = type_complete(&source->types, type_of(&source->types, die));
		struct parameter parameter = { name_parameter(&signature, die), type,
					       passing_parameter(&signature.rest, type) };
		vec_push(&signature.parameters, parameter);
	}
	vec_free(&declared);
	return signature;
}

void signature_free(struct signature *signature)
{
	vec_each (parameter, &signature->parameters)
		free(parameter->name);
	vec_free(&signature->parameters);
}
