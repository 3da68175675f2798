#include "args/expression.h"

#include <ctype.h>
#include <errno.h>

#include "format/layout.h"

struct expression_parser {
	const char *at;
	struct expression *out;
	struct error *err;
};

static bool expect(const struct expression_parser *p, const char *what)
{
	if (!*p->at)
		return fail(p->err, ERROR_USAGE, "--args: '%s' lacks %s at its end", p->out->text,
			    what);
	return fail(p->err, ERROR_USAGE, "--args: in '%s', expected %s at '%s'", p->out->text, what,
		    p->at);
}

static bool accept(struct expression_parser *p, const char *token)
{
	p->at += strspn(p->at, " \t");
	bool found = !strncmp(p->at, token, strlen(token));
	p->at += found ? strlen(token) : 0;
	return found;
}

/* NULL if there is none. */
static char *parse_name(struct expression_parser *p)
{
	const char *start = p->at += strspn(p->at, " \t");
	while (isalnum((unsigned char)*p->at) || *p->at == '_' || *p->at == '$' || *p->at & 0x80)
		p->at++;
	return p->at > start ? xstrndup(start, (size_t)(p->at - start)) : NULL;
}

static bool parse_index(struct expression_parser *p)
{
	char *end;
	errno = 0;
	long long index = strtoll(p->at, &end, strncmp(p->at, "0x", 2) ? 10 : 16);
	if (end == p->at || errno || index < INT32_MIN || index > INT32_MAX)
		return expect(p, "an index, such as 0,");
	p->at = end;
	vec_push(&p->out->accesses, (struct access){ .index = index });
	return accept(p, "]") || expect(p, "']'");
}

/* As in a debugger, '.' and '->' both follow a pointer if there is one. */
static bool parse_postfixes(struct expression_parser *p)
{
	for (;;) {
		if (accept(p, "[")) {
			if (!parse_index(p))
				return false;
		} else if (accept(p, ".") || accept(p, "->")) {
			vec_push(&p->out->accesses, (struct access){ .member = parse_name(p) });
			if (!vec_last(&p->out->accesses)->member)
				return expect(p, "a member's name");
		} else {
			return true;
		}
	}
}

/* EXPRESSION_LENGTH_LIMIT bounds the recursion. */
static bool parse_unary(struct expression_parser *p)
{
	if (accept(p, "*")) {
		bool parsed = parse_unary(p);
		vec_push(&p->out->accesses, (struct access){ 0 });
		return parsed;
	}
	if (accept(p, "("))
		return parse_unary(p) && (accept(p, ")") || expect(p, "')'")) && parse_postfixes(p);
	if (isdigit((unsigned char)*p->at) || !(p->out->root = parse_name(p)))
		return expect(p, "a parameter, argN or " RESULT_NAME);
	return parse_postfixes(p);
}

static bool parse_form(struct expression_parser *p)
{
	if (!accept(p, "/"))
		return true;
	if (!*p->at || !strchr("sxduf", *p->at))
		return expect(p, "one of the forms s, x, d, u and f");
	enum value_form form = p->out->form = (enum value_form)(*p->at++);
	bool is_integer = form != FORM_STRING && form != FORM_FLOAT;
	if (form != FORM_STRING)
		p->out->bits = accept(p, "64")                 ? 64
			       : accept(p, "32")               ? 32
			       : is_integer && accept(p, "16") ? 16
			       : is_integer && accept(p, "8")  ? 8
							       : 0;
	return true;
}

static bool parse_expression(const char *text, size_t length, struct expression *out,
			     struct error *err)
{
	for (; length && isspace((unsigned char)*text); length--)
		text++;
	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	out->text = xstrndup(text, length);
	if (!length)
		return fail(err, ERROR_USAGE, "--args: an expression is missing after '@' or ','");
	if (length > EXPRESSION_LENGTH_LIMIT)
		return fail(err, ERROR_USAGE, "--args: an expression is longer than %d bytes",
			    EXPRESSION_LENGTH_LIMIT);
	struct expression_parser p = { out->text, out, err };
	return parse_unary(&p) && parse_form(&p) &&
	       (!*p.at || expect(&p, out->form ? "nothing more" : "'.', '->', '[' or '/'"));
}

bool args_spec_parse(const char *text, struct args_spec *out, struct error *err)
{
	/* A symbol can hold an '@' too, and an expression cannot. */
	const char *sign = strrchr(text, '@');
	*out = (struct args_spec){ .glob = xstrndup(text,
						    sign ? (size_t)(sign - text) : strlen(text)) };
	if (!*out->glob)
		return fail(err, ERROR_USAGE,
			    "--args takes a function, such as 'parse_*' or 'open@arg1/s,retval'; "
			    "not '%s'",
			    text);
	for (const char *end; sign && *sign; sign = end) {
		end = strchrnul(sign + 1, ',');
		if (out->expressions.count == LAYOUT_ITEM_LIMIT)
			return fail(err, ERROR_USAGE, "--args takes at most %d expressions",
				    LAYOUT_ITEM_LIMIT);
		vec_push(&out->expressions, (struct expression){ 0 });
		if (!parse_expression(sign + 1, (size_t)(end - sign - 1),
				      vec_last(&out->expressions), err))
			return false;
	}
	return true;
}

void args_spec_free(struct args_spec *spec)
{
	vec_each (expression, &spec->expressions) {
		vec_each (access, &expression->accesses)
			free(access->member);
		vec_free(&expression->accesses);
		free(expression->root);
		free(expression->text);
	}
	vec_free(&spec->expressions);
	free(spec->glob);
}

unsigned argument_number(const char *name)
{
	if (strncmp(name, "arg", 3) != 0 || name[3 + strspn(name + 3, "0123456789")])
		return 0;
	unsigned long number = strtoul(name + 3, NULL, 10);
	return number <= NUMBERED_ARGUMENT_LIMIT ? (unsigned)number : 0;
}
