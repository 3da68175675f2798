/* Layouts and the payloads that they describe. The first byte says where the one ends. */
#include "calls/values/values.h"

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size || data[0] >= size)
		return 0;
	struct layout *layout = xmalloc(sizeof *layout + data[0]);
	layout->size = data[0];
	memcpy(layout->items, data + 1, layout->size);
	byte_vec payload = { (uint8_t *)data + 1 + layout->size, size - 1 - layout->size, 0 };
	struct call_values values = { layout, { payload, payload } };
	struct value_list list = { 0 };
	struct output out = { 0 };
	struct json json = { .out = &out };
	char *text = values_describe(&values);
	if (strpbrk(text, "\n\033"))
		abort();
	values_decode(&values, &list);
	json_object(&json, NULL);
	values_print_json(&json, &list);
	json_end(&json);
	output_finish(&out);
	value_list_free(&list);
	free(text);
	free(layout);
	return 0;
}
