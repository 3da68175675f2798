/* LLVM's FDR mode cannot start from the environment. This starts it with the options in
 * START_FDR, if there are any, and writes the log at exit. */
#include <stdlib.h>

int __xray_log_select_mode(const char *mode);
int __xray_log_init_mode(const char *mode, const char *options);
int __xray_log_finalize(void);
int __xray_log_flushLog(void);
int __xray_patch(void);

static void write_log(void)
{
	__xray_log_finalize();
	__xray_log_flushLog();
}

/* LLVM registers its modes in constructors, which come before this one in the link. */
__attribute__((constructor)) static void start(void)
{
	const char *options = getenv("START_FDR");
	if (!options || !*options)
		return;
	if (__xray_log_select_mode("xray-fdr"))
		abort();
	__xray_log_init_mode("xray-fdr", options);
	__xray_patch();
	atexit(write_log);
}
