#include "unit.h"

#include <math.h>

#include "base/json.h"

static void check_text(struct output *out, const char *expected)
{
	output_write(out, "", 1);
	assert_string_equal(out->pending.items, expected);
	assert_true(output_finish(out));
}

static void write_sample(struct json *json)
{
	json_object(json, NULL);
	json_array(json, "none");
	json_end(json);
	json_array(json, "rows");
	json_object(json, NULL);
	json_uint(json, "most", UINT64_MAX);
	json_int(json, "least", INT64_MIN);
	json_line(json);
	json_real(json, "third", 1.0 / 3, 2);
	json_end(json);
	json_real(json, NULL, NAN, 2);
	json_end(json);
	json_bool(json, "yes", true);
	json_string(json, "absent", NULL);
	json_end(json);
}

TEST(commas_and_lines_follow_the_nesting)
{
	struct output out = { 0 };
	write_sample(&(struct json){ .out = &out });
	check_text(&out, "{\"none\":[],\"rows\":[{\"most\":18446744073709551615,"
			 "\"least\":-9223372036854775808,\n\"third\":0.33},null],"
			 "\"yes\":true,\"absent\":null}\n");
	write_sample(&(struct json){ .out = &out, .readable = true });
	check_text(&out, "{\n  \"none\": [],\n  \"rows\": [\n"
			 "    {\"most\": 18446744073709551615, \"least\": -9223372036854775808,\n"
			 "      \"third\": 0.33},\n    null\n  ],\n"
			 "  \"yes\": true,\n  \"absent\": null\n}\n");
}

TEST(strings_are_escaped)
{
	const char *text = "\"\\\x1b\xff\xc3\xa9\xe2\x80\xa8";
	struct output out = { 0 };
	json_string(&(struct json){ .out = &out }, NULL, text);
	check_text(&out, "\"\\\"\\\\\\u001b\\\\xff\xc3\xa9\\u2028\"");
	json_string(&(struct json){ .out = &out, .shows_controls = true }, NULL, text);
	check_text(&out, "\"\\\"\\\\\\\\x1b\\\\xff\xc3\xa9\\\\xe2\\\\x80\\\\xa8\"");
}

TEST(quoted_pieces_mix_with_other_values)
{
	struct output out = { 0 };
	struct json json = { .out = &out };
	struct piece piece = json_quote("\1\1", false);
	json_array(&json, NULL);
	for (int i = 0; i < 2; i++) {
		output_commit(&out, put_piece(json_reserve(&json, piece.size), &piece));
		json_int(&json, NULL, i);
	}
	json_end(&json);
	check_text(&out, "[\"\\u0001\\u0001\",0,\"\\u0001\\u0001\",1]\n");
	free(piece.text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(commas_and_lines_follow_the_nesting),
		cmocka_unit_test(strings_are_escaped),
		cmocka_unit_test(quoted_pieces_mix_with_other_values),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
