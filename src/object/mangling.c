#include "object/mangling.h"

#include <ctype.h>

#include "base/memory.h"

#define DROP_NEXT "Li" MARK_DROP "E"

enum { DEPTH_LIMIT = 400 };

/* Each function below copies one production from `at` to `out`. A failure skips to the end. */
struct rewriter {
	const char *at;
	byte_vec out;
	int depth;
	bool failed;
};

typedef void production(struct rewriter *r);
static production encoding, name, type, expression, argument, parameter_declaration;

static void give_up(struct rewriter *r)
{
	r->failed = true;
	r->at = "";
}

static void emit(struct rewriter *r, const char *text)
{
	bytes_append(&r->out, text, strlen(text));
}

static void copy(struct rewriter *r, size_t count)
{
	if (strnlen(r->at, count) < count) {
		give_up(r);
		return;
	}
	bytes_append(&r->out, r->at, count);
	r->at += count;
}

/* Whether the input starts with one of the words, which spaces separate. Returns its length. */
static size_t next_is(const struct rewriter *r, const char *words)
{
	for (size_t length; (length = strcspn(words, " ")); words += length + !!words[length])
		if (*words == *r->at && !strncmp(r->at, words, length))
			return length;
	return 0;
}

static bool accept(struct rewriter *r, const char *words)
{
	size_t length = next_is(r, words);
	copy(r, length);
	return length;
}

static bool replace(struct rewriter *r, const char *words, const char *replacement)
{
	size_t length = next_is(r, words);
	r->at += length;
	emit(r, length ? replacement : "");
	return length;
}

static void copy_through(struct rewriter *r, const char *last)
{
	copy(r, strcspn(r->at, last) + 1);
}

static bool at_digit(const struct rewriter *r)
{
	return isdigit((unsigned char)*r->at);
}

/* Every cycle in the grammar passes through here. */
static void nested(struct rewriter *r, production *part)
{
	if (++r->depth > DEPTH_LIMIT || !*r->at)
		give_up(r);
	else
		part(r);
	r->depth--;
}

static void list_until(struct rewriter *r, production *item, const char *end)
{
	while (!r->failed && !accept(r, end))
		nested(r, item);
}

static void source_name(struct rewriter *r)
{
	char *end;
	if (!at_digit(r)) {
		give_up(r);
		return;
	}
	size_t length = strtoul(r->at, &end, 10);
	copy(r, (size_t)(end - r->at));
	copy(r, length);
}

static void optional_arguments(struct rewriter *r)
{
	if (accept(r, "I"))
		list_until(r, argument, "E");
}

static void template_parameter(struct rewriter *r)
{
	if (replace(r, "TL", "T")) { /* one of an outer template, as constraints name them */
		r->at += strspn(r->at, "0123456789");
		replace(r, "_", "");
	}
	copy_through(r, "_");
}

static void substitution(struct rewriter *r)
{
	if (!accept(r, "St Sa Sb Ss Si So Sd"))
		copy_through(r, "_");
}

/* A lambda has no place for a constraint, so only one that takes no number can be left out. */
static void lambda_parameter(struct rewriter *r)
{
	if (replace(r, "TkSt Tk", "Ty")) {
		size_t kept = r->out.count;
		source_name(r);
		r->out.count = kept;
	} else if (accept(r, "Tt")) {
		list_until(r, lambda_parameter, "E");
	} else if (!accept(r, "Ty Tp Tn")) {
		type(r);
	}
}

static void unqualified_name(struct rewriter *r)
{
	replace(r, "F", ""); /* a constrained friend */
	accept(r, "L");
	if (at_digit(r) || accept(r, "li")) {
		source_name(r);
	} else if (accept(r, "Ul")) {
		list_until(r, lambda_parameter, "E");
		copy_through(r, "_");
	} else if (accept(r, "Ut")) {
		copy_through(r, "_");
	} else if (accept(r, "cv CI1 CI2")) {
		nested(r, type);
	} else if (islower((unsigned char)*r->at) || next_is(r, "C D")) {
		copy(r, 2);
	} else {
		give_up(r);
	}
	while (accept(r, "B"))
		source_name(r);
}

static void name_part(struct rewriter *r)
{
	if (next_is(r, "S"))
		substitution(r);
	else if (next_is(r, "T"))
		template_parameter(r);
	else if (next_is(r, "Dt DT"))
		type(r);
	else if (next_is(r, "I"))
		optional_arguments(r);
	else if (!accept(r, "M"))
		unqualified_name(r);
}

static void local_name(struct rewriter *r)
{
	nested(r, encoding);
	/* The function's constraint becomes a scope of its own: a template parameter object. */
	if (replace(r, "Q", "EZTAX")) {
		nested(r, expression);
		emit(r, "E");
	}
	if (!accept(r, "E"))
		give_up(r);
	if (next_is(r, "d_ d0 d1 d2 d3 d4 d5 d6 d7 d8 d9"))
		copy_through(r, "_");
	if (!accept(r, "s"))
		nested(r, name);
	if (accept(r, "__"))
		copy_through(r, "_");
	else
		accept(r, "_0 _1 _2 _3 _4 _5 _6 _7 _8 _9");
}

static void name(struct rewriter *r)
{
	if (accept(r, "N")) {
		replace(r, "H", ""); /* an explicit object parameter */
		while (accept(r, "r V K R O"))
			continue;
		list_until(r, name_part, "E");
	} else if (accept(r, "Z")) {
		local_name(r);
	} else {
		if (accept(r, "St") || !next_is(r, "S"))
			unqualified_name(r);
		else
			substitution(r);
		optional_arguments(r);
	}
}

static void encoding(struct rewriter *r)
{
	if (accept(r, "Tv")) {
		copy_through(r, "_");
		copy_through(r, "_");
	} else if (accept(r, "Th")) {
		copy_through(r, "_");
	}
	accept(r, "TH TW");
	name(r);
	while (*r->at && !next_is(r, "E Q ."))
		nested(r, type);
}

static void type(struct rewriter *r)
{
	if (accept(r, "r V K P R O C G Dp Do Dx")) {
		nested(r, type);
	} else if (accept(r, "FY F")) {
		list_until(r, type, "E RE OE");
	} else if (accept(r, "Dt DT")) {
		list_until(r, expression, "E");
	} else if (accept(r, "DO")) {
		list_until(r, expression, "E");
		nested(r, type);
	} else if (accept(r, "A Dv")) {
		copy(r, strspn(r->at, "0123456789"));
		list_until(r, expression, "_");
		nested(r, type);
	} else if (accept(r, "M")) {
		nested(r, type);
		nested(r, type);
	} else if (next_is(r, "T")) {
		template_parameter(r);
		optional_arguments(r);
	} else if (next_is(r, "u U") && isdigit((unsigned char)r->at[1])) {
		bool qualifies = *r->at == 'U';
		copy(r, 1);
		source_name(r);
		optional_arguments(r);
		if (qualifies)
			nested(r, type);
	} else if (accept(r, "DF")) {
		copy_through(r, "_xb");
	} else if (next_is(r, "D") || islower((unsigned char)*r->at)) {
		copy(r, *r->at == 'D' ? 2 : 1);
	} else {
		name(r);
	}
}

static void literal(struct rewriter *r)
{
	if (accept(r, "_Z")) {
		nested(r, encoding);
	} else {
		nested(r, type);
		copy(r, strcspn(r->at, "E"));
	}
	if (!accept(r, "E"))
		give_up(r);
}

/* As the name of an object, a concept takes no number of its own, as it would as a type. */
static void concept_name(struct rewriter *r)
{
	emit(r, "L_Z");
	nested(r, name);
	emit(r, "E");
}

static void parameter_declaration(struct rewriter *r)
{
	if (replace(r, "Tn", DROP_NEXT)) {
		nested(r, type);
	} else if (replace(r, "Tk", DROP_NEXT)) {
		concept_name(r);
	} else if (replace(r, "Tt", DROP_NEXT "J")) {
		list_until(r, argument, "E");
	} else if (replace(r, "Q", DROP_NEXT "X")) {
		nested(r, expression);
		emit(r, "E");
	} else {
		replace(r, "Ty Tp", "");
	}
}

static void argument(struct rewriter *r)
{
	if (next_is(r, "Ty Tn Tk Tt Tp Q"))
		parameter_declaration(r);
	else if (accept(r, "X"))
		list_until(r, expression, "E");
	else if (accept(r, "J"))
		list_until(r, argument, "E");
	else if (accept(r, "L"))
		literal(r);
	else
		type(r);
}

static void simple_name(struct rewriter *r)
{
	accept(r, "on");
	unqualified_name(r);
	optional_arguments(r);
}

/* Versions of libiberty disagree on the form that lists plain scopes, so it is avoided. */
static void scoped_name(struct rewriter *r)
{
	bool has_type = !at_digit(r);
	emit(r, has_type ? "sr" : "ilLi" MARK_SCOPES "E");
	if (has_type)
		nested(r, type);
	while (!has_type && !r->failed && !replace(r, "E", ""))
		nested(r, simple_name);
	nested(r, simple_name);
	emit(r, has_type ? "" : "E");
}

static void size_of_type(struct rewriter *r)
{
	emit(r, "st");
	type(r);
}

/* A requires-expression becomes a braced list of all that it mentions. */
static void requirement(struct rewriter *r)
{
	if (replace(r, "T", "")) {
		size_of_type(r);
	} else if (replace(r, "X Q", "")) {
		expression(r);
		replace(r, "N", "");
		if (replace(r, "R", ""))
			concept_name(r);
	} else {
		give_up(r);
	}
}

/* By the operands that follow: an expression, a type, an operator or a list of expressions. */
static const struct {
	const char *codes, *operands;
} operators[] = {
	{ "pp_ mm_ pp mm ps ng ad de co nt sz az nx te tw sp sZ dl da aw gs", "e" },
	{ "st at ti", "t" },
	{ "dc sc cc rc", "te" },
	{ "tl", "tl" },
	{ "cl il", "l" },
	{ "qu", "eee" },
	{ "fl fr", "oe" },
	{ "fL fR", "oee" },
	{ "tr", "" },
	{ "pl mi ml dv rm an or eo aS pL mI mL dV rM aN oR eO ls rs lS rS eq ne lt gt le ge ss aa "
	  "oo cm pm ix ds dt pt di",
	  "ee" },
};

static void operation(struct rewriter *r)
{
	for (size_t i = 0; i < COUNT_OF(operators); i++) {
		if (!accept(r, operators[i].codes))
			continue;
		for (const char *operand = operators[i].operands; *operand; operand++) {
			if (*operand == 'l')
				list_until(r, expression, "E");
			else if (*operand == 'o')
				copy(r, 2);
			else
				nested(r, *operand == 't' ? type : expression);
		}
		return;
	}
	give_up(r);
}

static void expression(struct rewriter *r)
{
	if (accept(r, "L")) {
		literal(r);
	} else if (next_is(r, "T")) {
		template_parameter(r);
	} else if (next_is(r, "fp fL0 fL1 fL2 fL3")) { /* a function's parameter */
		r->at += strcspn(r->at, "p");
		replace(r, "pK p", "fp");
		copy_through(r, "_T");
	} else if (replace(r, "sr", "")) {
		scoped_name(r);
	} else if (at_digit(r) || next_is(r, "on")) {
		simple_name(r);
	} else if (replace(r, "rq", "il")) {
		list_until(r, requirement, "E");
	} else if (replace(r, "rQ", "il")) {
		while (!r->failed && !replace(r, "_", ""))
			nested(r, size_of_type);
		list_until(r, requirement, "E");
	} else if (accept(r, "cv")) {
		nested(r, type);
		if (accept(r, "_"))
			list_until(r, expression, "E");
		else
			nested(r, expression);
	} else if (accept(r, "nw na")) {
		list_until(r, expression, "_");
		nested(r, type);
		accept(r, "pi il");
		list_until(r, expression, "E");
	} else if (accept(r, "u")) {
		source_name(r);
		list_until(r, argument, "E");
	} else if (accept(r, "sP")) {
		list_until(r, argument, "E");
	} else {
		operation(r);
	}
}

char *mangling_simplify(const char *symbol)
{
	struct rewriter r = { .at = symbol };
	if (strncmp(symbol, "_Z", 2) != 0)
		return NULL;
	accept(&r, "_Z");
	encoding(&r);
	/* Nothing refers to the last constraint, so it is simply left out. */
	if (*r.at == 'Q')
		r.at += strcspn(r.at, ".");
	emit(&r, r.at);
	vec_push(&r.out, '\0');
	if (r.failed)
		vec_free(&r.out);
	return r.failed ? NULL : (char *)r.out.items;
}
