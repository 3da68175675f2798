/* The expressions of --args: parsed, and then compiled for a function of this very program. */
#include "args/plan.h"
#include "calls/values/values.h"
#include "fuzz.h"

struct node {
	int a : 3;
	double b[2][3];
	char name[8];
	union {
		struct node *next, **all;
		void *any;
	};
	struct {
		float x, y;
	} at;
	enum value_kind kind;
	char tail[];
};

struct pair {
	struct node *first;
	char letters[4];
};

/* Not static, so that it keeps its parameters. */
struct pair subject(struct node *p, struct pair s, const char *t, long double d, ...);

__attribute__((noinline, used)) struct pair subject(struct node *p, struct pair s, const char *t,
						    long double d, ...)
{
	s.first = d > *t ? p : s.first;
	return s;
}

static struct signature *signature_of_subject(void)
{
	static struct binary binary;
	static struct signature_source source;
	static struct signature signature;
	struct error err;
	if (!signature.described) {
		if (!binary_open("/proc/self/exe", &binary, &err))
			abort();
		source = signature_source_open(&binary, symbols_open(&binary));
		signature = signature_read(&source, symbols_address_of(source.symbols, "subject"));
	}
	if (signature.parameters.count != 4)
		abort();
	return &signature;
}

/* With no payload, a reader must find every item of the layout, and each without a value. */
static void check_layout(const struct capture_plan *plan)
{
	struct layout *layout = xmalloc(sizeof *layout + plan->items.count);
	struct value_list list = { 0 };
	layout->size = plan->items.count;
	if (layout->size)
		memcpy(layout->items, plan->items.items, layout->size);
	values_decode(&(struct call_values){ .layout = layout }, &list);
	if (list.arguments.count + plan->has_result != plan->names.count)
		abort();
	value_list_free(&list);
	free(layout);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = xmemdup(data, size, size + 1);
	struct args_spec spec;
	struct capture_plan plan = { 0 };
	struct error err;
	if (args_spec_parse(text, &spec, &err)) {
		vec_each (expression, &spec.expressions)
			plan_add_expression(&plan, signature_of_subject(), &spec, expression, &err);
		struct capture_list list = plan_list(&plan, 1);
		if (list.least_sizes[CAPTURE_AT_ENTRY] > list.sizes[CAPTURE_AT_ENTRY] ||
		    list.step_counts[CAPTURE_AT_RETURN] != plan.steps[CAPTURE_AT_RETURN].count)
			abort();
		check_layout(&plan);
	}
	plan_free(&plan);
	args_spec_free(&spec);
	free(text);
	return 0;
}
