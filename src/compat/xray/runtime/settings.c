#include "compat/xray/runtime/settings.h"

#include "compat/xray/runtime/say.h"
#include "fluoro/xray.h"
#include "runtime/sys/startup.h"

#pragma weak __xray_default_options

struct settings settings;

static bool wants_help, wants_basic, wants_fdr;
static int64_t unused; /* for options that are accepted and have no effect */

static const struct runtime_option table[] = {
	{ "patch_premain", .flag = &settings.patch_premain },
	{ "xray_mode", .text = settings.mode },
	{ "xray_logfile_base", .text = settings.logfile_base },
	{ "verbosity", .number = &say_verbosity },
	{ "help", .flag = &wants_help },
	{ "xray_naive_log", .flag = &wants_basic },
	{ "xray_naive_log_func_duration_threshold_us", .number = &settings.basic_threshold_us },
	{ "xray_naive_log_max_stack_depth", .number = &settings.basic_depth_limit },
	{ "xray_fdr_log", .flag = &wants_fdr },
	{ "xray_fdr_log_func_duration_threshold_us", .number = &settings.fdr_threshold_us },
	{ "xray_naive_log_thread_buffer_size", .number = &unused },
	{ "xray_fdr_log_grace_period_ms", .number = &unused },
	{ "xray_fdr_log_grace_period_us", .number = &unused },
	{ "xray_page_size_override", .number = &unused },
	{ 0 },
};

static void set_text(char *place, const char *value)
{
	memcpy(place, value, text_length(value) + 1);
}

bool settings_read(void)
{
	set_text(settings.logfile_base, "xray-log.");
	settings.basic_threshold_us = settings.fdr_threshold_us = 5;
	settings.basic_depth_limit = 64;
	const char *built_in = __xray_default_options ? __xray_default_options() : NULL;
	const char *given = startup_variable("XRAY_OPTIONS");
	options_parse(table, "__xray_default_options", built_in);
	options_parse(table, "XRAY_OPTIONS", given);
	if (!*settings.mode && (wants_basic || wants_fdr))
		set_text(settings.mode, wants_basic ? "xray-basic" : "xray-fdr");
	if (wants_help) {
		say("XRAY_OPTIONS has these values:");
		options_show(table);
	}
	return built_in || given;
}
