/* The settings in XRAY_OPTIONS and __xray_default_options. They are read before any constructor
 * runs and never change afterwards, so a signal handler may use them. */
#pragma once

#include "compat/xray/runtime/options.h"

extern struct settings {
	bool patch_premain;
	char mode[OPTION_TEXT_SIZE], logfile_base[OPTION_TEXT_SIZE];
	/* Defaults for the modes, under names that are older than their own variables. */
	int64_t basic_threshold_us, basic_depth_limit, fdr_threshold_us;
} settings;

/* False if there are only the defaults. Not for a signal handler. */
bool settings_read(void);
