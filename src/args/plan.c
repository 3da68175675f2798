#include "args/plan.h"

#include "args/shapes.h"
#include "base/names.h"
#include "format/layout.h"

enum {
	NAMES_LISTED_SIZE = 600, /* so that they fit in an error */
	ID_SIZE = 4,
	STRING_PREFIX_SIZE = 2,
	STEP_LIMIT = 1024,
	/* A reference to a larger record is shown as its address. */
	SHOWN_REFERENT_SIZE = 64,
};

struct compilation {
	struct signature *signature;
	const struct args_spec *spec;
	const struct expression *expression;
	struct step_writer steps;
	struct place untyped_place;
	struct error *err;
};

typedef VEC(const char *) name_vec;

static void find_names(struct type_table *types, struct type *record, int depth, name_vec *out)
{
	vec_each (member, &type_complete(types, record)->members) {
		if (member->name)
			vec_push(out, member->name);
		else if (depth < SHAPE_DEPTH_LIMIT)
			find_names(types, member->type, depth + 1, out);
	}
}

/* Frees `names`. A long list is cut, and so has the nearest to `typed` after it. */
static char *list_names(name_vec *names, const char *typed)
{
	struct suggestions nearest = { 0 };
	char *list = xstrdup(names->count ? "" : "none");
	bool cut = false;
	vec_each (name, names) {
		suggestions_consider(&nearest, typed, *name);
		if (cut)
			continue;
		cut = strlen(list) + strlen(*name) > NAMES_LISTED_SIZE;
		list = reconcat(list, list, *list ? ", " : "", cut ? "..." : *name, NULL);
	}
	list = cut ? suggestions_append(&nearest, list) : list;
	suggestions_free(&nearest);
	vec_free(names);
	return list;
}

static bool refuse_name(const struct compilation *c)
{
	const struct signature *signature = c->signature;
	const char *name = c->expression->root;
	if (!signature->described)
		return fail(c->err, ERROR_USAGE,
			    "there is no debug information to find '%s' in; build with -g, or use "
			    "arg1, arg2 and so on, and " RESULT_NAME,
			    name);
	name_vec names = { 0 };
	vec_each (parameter, &signature->parameters)
		vec_push(&names, parameter->name);
	if (signature->result.type->kind != TYPE_VOID)
		vec_push(&names, RESULT_NAME);
	char *list = list_names(&names, name);
	error_set(c->err, ERROR_USAGE, "there is no '%s'; there are: %s", name, list);
	free(list);
	return false;
}

static bool refuse_member(const struct compilation *c, struct type *type, const char *name)
{
	if (type->kind == TYPE_UNTYPED)
		return fail(c->err, ERROR_USAGE, "'%s' cannot be found without debug information",
			    name);
	if (type->kind != TYPE_RECORD)
		return fail(c->err, ERROR_USAGE, "'%s' is asked of a value that is %s", name,
			    type_describe(type));
	if (type->is_declaration)
		return fail(c->err, ERROR_USAGE,
			    "the debug information does not define %s; with clang, "
			    "-fstandalone-debug adds it",
			    type_describe(type));
	name_vec names = { 0 };
	find_names(c->steps.types, type, 0, &names);
	char *list = list_names(&names, name);
	error_set(c->err, ERROR_USAGE, "%s has no member '%s'; it has: %s",
		  type->name ? type->name : "the struct", name, list);
	free(list);
	return false;
}

/* Without types, a value is taken for an integer unless an expression gives it the form /f. */
static const struct abi_type *untyped_as(const struct args_spec *spec, const char *name)
{
	static const struct abi_type real = {
		.size = 8, .alignment = 8, .count = 1, .scalars = { { 0, 8, SCALAR_FLOAT } }
	};
	vec_each (expression, &spec->expressions)
		if (!strcmp(expression->root, name) && expression->form == FORM_FLOAT &&
		    !expression->accesses.count)
			return &real;
	return abi_word();
}

static struct place place_untyped_argument(const struct compilation *c, size_t wanted)
{
	const struct signature *signature = c->signature;
	struct abi_state state = signature->rest.state;
	struct place place = { 0 };
	for (size_t number = signature->parameters.count + 1; number <= wanted; number++) {
		char *name = xasprintf("arg%zu", number);
		place = signature->rest.convention->place_parameter(&state,
								    untyped_as(c->spec, name));
		free(name);
	}
	return place;
}

static struct operand operand_of(const struct parameter *parameter)
{
	return (struct operand){ parameter->type, &parameter->place, 0, 0 };
}

/* NULL if it has none of that name. */
static const struct parameter *find_parameter(const struct signature *signature, const char *name)
{
	size_t number = argument_number(name);
	vec_each (parameter, &signature->parameters)
		if (!strcmp(parameter->name, name))
			return parameter;
	return number && number <= signature->parameters.count
		       ? &signature->parameters.items[number - 1]
		       : NULL;
}

static bool find_root(struct compilation *c, struct operand *out)
{
	const struct signature *signature = c->signature;
	const char *name = c->expression->root;
	const struct parameter *parameter = strcmp(name, RESULT_NAME)
						    ? find_parameter(signature, name)
					    : signature->described ? &signature->result
								   : NULL;
	*out = parameter ? operand_of(parameter)
			 : (struct operand){ &type_untyped, &c->untyped_place, 0, 0 };
	if (parameter)
		return parameter->type->kind != TYPE_VOID || refuse_name(c);
	if (!strcmp(name, RESULT_NAME))
		c->untyped_place = signature->rest.convention->place_result(
			&(struct abi_state){ 0 }, untyped_as(c->spec, name));
	else if (argument_number(name) && (!signature->described || signature->is_variadic))
		c->untyped_place = place_untyped_argument(c, argument_number(name));
	else
		return refuse_name(c);
	return true;
}

static struct operand past_references(const struct step_writer *w, struct operand operand)
{
	for (int depth = 0; operand.type->kind == TYPE_REFERENCE && depth < SHAPE_DEPTH_LIMIT;
	     depth++)
		operand = operand_follow(w, operand);
	return operand;
}

static bool take_member(const struct compilation *c, const char *name, struct operand *operand)
{
	struct member member;
	if (operand->type->kind == TYPE_POINTER)
		*operand = operand_follow(&c->steps, *operand);
	/* Rust calls a tuple's fields __0, __1 and so on. */
	char *spelling = concat(*name >= '0' && *name <= '9' ? "__" : "", name, NULL);
	bool found = type_find_member(c->steps.types, operand->type, spelling, &member);
	free(spelling);
	if (!found)
		return refuse_member(c, operand->type, name);
	*operand = operand_part(*operand, type_complete(c->steps.types, member.type),
				(int64_t)member.bit_offset, member.bits);
	return true;
}

static bool take_element(const struct compilation *c, int64_t index, struct operand *operand)
{
	struct type *type = operand->type;
	if (type->kind == TYPE_ARRAY) {
		/* An array at the end of a struct is often longer than it is declared. */
		if ((uint64_t)index >= type->count && !operand_to_memory(&c->steps, operand) &&
		    operand->place->count)
			return fail(c->err, ERROR_USAGE, "the array has no element %lld",
				    (long long)index);
		operand->type = type->target;
	} else if (type->kind == TYPE_POINTER || type->kind == TYPE_UNTYPED) {
		*operand = operand_follow(&c->steps, *operand);
	} else {
		return fail(c->err, ERROR_USAGE, "'*' and '[N]' need a pointer or an array, not %s",
			    type_describe(type));
	}
	if (operand->type->kind == TYPE_VOID || (index && !operand->type->size))
		return fail(c->err, ERROR_USAGE,
			    "the pointer is to %s, whose size is unknown; /s reads it as a string",
			    type_describe(operand->type));
	*operand = operand_part(*operand, operand->type,
				(int64_t)((uint64_t)index * operand->type->size * 8), 0);
	return true;
}

/* A reference stands for what it refers to, if that can be shown. */
static struct operand as_shown(const struct step_writer *w, struct operand operand,
			       enum value_form form)
{
	for (int depth = 0; operand.type->kind == TYPE_REFERENCE && depth < SHAPE_DEPTH_LIMIT;
	     depth++) {
		const struct type *target =
			type_complete(w->types, type_target(w->types, operand.type));
		if (!target->text.form && (!form || form == FORM_HEX) &&
		    (target->kind <= TYPE_OPAQUE || target->is_declaration ||
		     target->has_variants || target->size > SHOWN_REFERENT_SIZE))
			break;
		operand = operand_follow(w, operand);
	}
	return operand;
}

static bool evaluate(struct compilation *c, struct operand *out)
{
	enum value_form form = c->expression->form;
	if (!find_root(c, out))
		return false;
	vec_each (access, &c->expression->accesses) {
		*out = past_references(&c->steps, *out);
		if (access->member ? !take_member(c, access->member, out)
				   : !take_element(c, access->index, out))
			return false;
	}
	*out = as_shown(&c->steps, *out, form);
	return shape_form_suits(form, out->type) ||
	       fail(c->err, ERROR_USAGE, "/%c does not suit a value that is %s", form,
		    type_describe(out->type));
}

static bool has_item(const struct capture_plan *plan, const char *name)
{
	vec_each (earlier, &plan->names)
		if (!strcmp(*earlier, name))
			return true;
	return false;
}

static enum capture_moment moment_of(enum item_role role)
{
	return role == ITEM_ARGUMENT ? CAPTURE_AT_ENTRY : CAPTURE_AT_RETURN;
}

/* `w` holds its shape, or none if it is unknown. Its steps are those from `first_step` on. */
static void add_item(struct capture_plan *plan, enum item_role role, const char *name,
		     struct shape_writer *w, size_t first_step)
{
	enum capture_moment moment = moment_of(role);
	size_t size = w->numbers * VARINT_MAX_SIZE + w->strings * STRING_PREFIX_SIZE;
	/* Half of the payload is left for the bytes of strings. */
	bool fits = ID_SIZE + plan->least_sizes[moment] + size <= CAPTURE_SIZE_LIMIT / 2 &&
		    plan->steps[moment].count <= STEP_LIMIT &&
		    plan->items.count + w->shape.count <= LAYOUT_SIZE_LIMIT;
	bool listed = plan->names.count < LAYOUT_ITEM_LIMIT;
	plan->overflowed |= !fits || !listed;
	if (fits && listed && size) {
		plan->least_sizes[moment] += size;
		plan->strings[moment] += w->strings;
	} else {
		plan->steps[moment].count = first_step;
	}
	if (!fits || !w->shape.count) {
		w->shape.count = 0;
		bytes_append_varint(&w->shape, SHAPE_UNKNOWN);
	}
	if (listed) {
		vec_push(&plan->names, xstrdup(name));
		plan->has_result |= role == ITEM_RESULT;
		bytes_append_varint(&plan->items, role);
		bytes_append(&plan->items, name, strlen(name) + 1);
		bytes_append(&plan->items, w->shape.items, w->shape.count);
	}
	vec_free(&w->shape);
}

static struct shape_writer writer_for(struct capture_plan *plan, const struct signature *signature,
				      enum item_role role)
{
	return (struct shape_writer){ .steps = { signature->rest.types,
						 &plan->steps[moment_of(role)],
						 &plan->steps[CAPTURE_AT_ENTRY] },
				      .convention = signature->rest.convention };
}

static void add_parameter(struct capture_plan *plan, const struct signature *signature,
			  enum item_role role, const struct parameter *parameter)
{
	const char *name = role == ITEM_RESULT ? RESULT_NAME : parameter->name;
	struct shape_writer w = writer_for(plan, signature, role);
	size_t first_step = w.steps.steps->count;
	if (has_item(plan, name))
		return;
	shape_write(&w, as_shown(&w.steps, operand_of(parameter), FORM_BY_TYPE));
	add_item(plan, role, name, &w, first_step);
}

void plan_add_all(struct capture_plan *plan, struct signature *signature)
{
	if (!signature->described)
		return;
	plan->is_wanted = true;
	if (signature->result.type->kind != TYPE_VOID && !plan->has_result)
		add_parameter(plan, signature, ITEM_RESULT, &signature->result);
	vec_each (parameter, &signature->parameters)
		add_parameter(plan, signature, ITEM_ARGUMENT, parameter);
}

bool plan_add_expression(struct capture_plan *plan, struct signature *signature,
			 const struct args_spec *spec, const struct expression *expression,
			 struct error *err)
{
	enum item_role role = strcmp(expression->root, RESULT_NAME)            ? ITEM_ARGUMENT
			      : expression->accesses.count || plan->has_result ? ITEM_LATE_ARGUMENT
									       : ITEM_RESULT;
	struct shape_writer w = writer_for(plan, signature, role);
	struct compilation c = { signature, spec, expression, w.steps, .err = err };
	size_t first_step = w.steps.steps->count;
	struct operand operand;
	plan->is_wanted = true;
	w.form = expression->form;
	w.form_bits = expression->bits;
	bool valid = evaluate(&c, &operand);
	if (has_item(plan, expression->text)) {
		w.steps.steps->count = first_step;
		return valid;
	}
	if (valid)
		shape_write(&w, operand);
	add_item(plan, role, expression->text, &w, first_step);
	return valid;
}

struct capture_list plan_list(const struct capture_plan *plan, uint32_t function)
{
	struct capture_list list = { function, { 0 }, { 0 }, { 0 } };
	for (size_t i = 0; i < CAPTURE_MOMENTS; i++) {
		/* The entry always has a note, which tells a reader of the layout. */
		if (i == CAPTURE_AT_RETURN && !plan->steps[i].count)
			break;
		size_t least = ID_SIZE + plan->least_sizes[i];
		list.step_counts[i] = (uint16_t)plan->steps[i].count;
		list.least_sizes[i] = (uint16_t)least;
		list.sizes[i] = (uint16_t)MIN(least + plan->strings[i] * CAPTURE_STRING_LIMIT,
					      CAPTURE_SIZE_LIMIT);
	}
	return list;
}

void plan_store_layout(const struct capture_plan *plan, uint32_t function, byte_vec *out)
{
	bytes_append_varint(out, function);
	bytes_append_varint(out, plan->items.count);
	bytes_append(out, plan->items.items, plan->items.count);
}

void plan_free(struct capture_plan *plan)
{
	for (size_t i = 0; i < CAPTURE_MOMENTS; i++)
		vec_free(&plan->steps[i]);
	strings_free(&plan->names);
	vec_free(&plan->items);
}
